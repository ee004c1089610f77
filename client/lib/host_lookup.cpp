// SPDX-License-Identifier: MIT
// Turns a node and a service into a socket address, a queue pair type and a port space.
#include "host_lookup.hpp"

#include "numbers.hpp"

#include <arpa/inet.h>
#include <cstring>
#include <netdb.h>

namespace ibr::client {
namespace {

struct SocketKind {
    int type = 0;
    int protocol = 0;
};

constexpr SocketKind tcp{SOCK_STREAM, IPPROTO_TCP};
constexpr SocketKind udp{SOCK_DGRAM, IPPROTO_UDP};

SocketKind wanted_socket_kind(const rdma_addrinfo& hints)
{
    SocketKind wanted;
    const int qp = hints.ai_qp_type;
    if (qp == IBV_QPT_RC || qp == IBV_QPT_UC || qp == IBV_QPT_XRC_SEND || qp == IBV_QPT_XRC_RECV)
        wanted.type = SOCK_STREAM;
    else if (qp == IBV_QPT_UD)
        wanted.type = SOCK_DGRAM;

    const int space = hints.ai_port_space;
    if (space == RDMA_PS_TCP || (space == RDMA_PS_IB && wanted.type == SOCK_STREAM))
        wanted.protocol = IPPROTO_TCP;
    else if (space == RDMA_PS_UDP || space == RDMA_PS_IPOIB ||
             (space == RDMA_PS_IB && wanted.type == SOCK_DGRAM))
        wanted.protocol = IPPROTO_UDP;
    return wanted;
}

bool allows(SocketKind wanted, SocketKind kind)
{
    return (wanted.type == 0 || wanted.type == kind.type) &&
           (wanted.protocol == 0 || wanted.protocol == kind.protocol);
}

// Accepts only four plain decimal numbers, because getaddrinfo() reads a leading zero as octal.
bool parse_dotted_quad(const char* text, in_addr& address)
{
    uint32_t sum = 0;
    for (int i = 0; i < 4; ++i) {
        const char* const start = text;
        uint32_t part = 0;
        if (!take_decimal(text, UINT8_MAX, part) || (*start == '0' && text - start > 1) ||
            *text++ != (i < 3 ? '.' : '\0'))
            return false;
        sum = sum << 8 | part;
    }
    address.s_addr = htobe32(sum);
    return true;
}

// getaddrinfo() costs more than all the rest of a cached lookup. So we parse the numeric cases
// ourselves, where we know for certain what its first result would be.
bool parse_numeric(const char* node, const char* service, int family, SocketKind& kind,
                   SocketAddress& address)
{
    uint32_t number = 0;
    if (!node || (service && !parse_decimal(service, UINT16_MAX, number)) ||
        (!allows(kind, tcp) && !allows(kind, udp)))
        return false;
    const __be16 port = htobe16(static_cast<uint16_t>(number));
    in_addr ipv4{};
    in6_addr ipv6{};
    if ((family == AF_UNSPEC || family == AF_INET) && parse_dotted_quad(node, ipv4)) {
        address.ipv4 = {.sin_family = AF_INET, .sin_port = port, .sin_addr = ipv4};
        address.size = sizeof(address.ipv4);
    } else if ((family == AF_UNSPEC || family == AF_INET6) &&
               inet_pton(AF_INET6, node, &ipv6) == 1) {
        address.ipv6 = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = ipv6};
        address.size = sizeof(address.ipv6);
    } else {
        return false;
    }
    kind = allows(kind, tcp) ? tcp : udp;
    return true;
}

int ask_libc(const char* node, const char* service, const addrinfo* hints, SocketKind& kind,
             SocketAddress& address)
{
    addrinfo* list = nullptr;
    if (const int error = getaddrinfo(node, service, hints, &list))
        return error;
    kind = {list->ai_socktype, list->ai_protocol};
    std::memcpy(&address, list->ai_addr, list->ai_addrlen);
    address.size = list->ai_addrlen;
    freeaddrinfo(list);
    return 0;
}

int find_address(const char* node, const char* service, const rdma_addrinfo* hints,
                 SocketKind& kind, SocketAddress& address)
{
    // Without hints, getaddrinfo() uses AI_ADDRCONFIG. Then the result for even a numeric host
    // depends on the interfaces.
    if (!hints)
        return ask_libc(node, service, nullptr, kind, address);
    const int family = hints->ai_family == AF_IB ? AF_UNSPEC : hints->ai_family;
    kind = wanted_socket_kind(*hints);
    if (parse_numeric(node, service, family, kind, address))
        return 0;
    const addrinfo wanted{.ai_flags = (hints->ai_flags & RAI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0,
                          .ai_family = family,
                          .ai_socktype = kind.type,
                          .ai_protocol = kind.protocol};
    return ask_libc(node, service, &wanted, kind, address);
}

bool node_is_gid(const rdma_addrinfo& hints)
{
    constexpr int flags = RAI_FAMILY | RAI_NUMERICHOST;
    return hints.ai_family == AF_IB && (hints.ai_flags & flags) == flags;
}

} // namespace

int look_up_host(const char* node, const char* service, const rdma_addrinfo* hints, Host& host)
{
    SocketKind kind;
    if (const int error = find_address(node, service, hints, kind, host.address))
        return error;

    host.qp_type = hints ? hints->ai_qp_type : 0;
    if (host.qp_type == 0)
        host.qp_type = kind.type == SOCK_DGRAM ? IBV_QPT_UD : IBV_QPT_RC;
    host.port_space = hints ? hints->ai_port_space : 0;
    if (host.port_space == 0)
        host.port_space = kind.protocol == IPPROTO_UDP ? RDMA_PS_UDP : RDMA_PS_TCP;

    if (hints && node_is_gid(*hints)) {
        if (host.address.any.sa_family != AF_INET6)
            return EAI_ADDRFAMILY; // librdmacm makes a GID of the bytes past a sockaddr_in
        const sockaddr_in6 parsed = host.address.ipv6;
        host.address.ib = {.sib_family = AF_IB,
                           .sib_pkey = 0xffff,
                           .sib_flowinfo = parsed.sin6_flowinfo,
                           .sib_scope_id = parsed.sin6_scope_id};
        std::memcpy(&host.address.ib.sib_addr, &parsed.sin6_addr, sizeof(parsed.sin6_addr));
        set_service_id(host.address.ib, host.port_space, parsed.sin6_port);
        host.address.size = sizeof(sockaddr_ib);
    }
    return 0;
}

void set_service_id(sockaddr_ib& address, int port_space, __be16 port)
{
    address.sib_sid = htobe64((uint64_t{static_cast<uint32_t>(port_space)} << 16) + be16toh(port));
    address.sib_sid_mask = htobe64((port_space != 0 ? RDMA_IB_IP_PS_MASK : 0) |
                                   (port != 0 ? RDMA_IB_IP_PORT_MASK : 0));
}

} // namespace ibr::client
