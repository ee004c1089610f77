// SPDX-License-Identifier: MIT
// Decodes the socket addresses, the route and the connection data of each entry.
#include "addrinfo.hpp"

#include <infiniband/ib.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>

#include <system_error>

namespace ibr::cli {
namespace {

std::optional<SocketAddress> decode_address(const sockaddr* address)
{
    if (!address)
        return std::nullopt;
    if (address->sa_family == AF_IB) {
        const auto* ib = reinterpret_cast<const sockaddr_ib*>(address);
        const uint64_t service_id = be64toh(ib->sib_sid);
        return {{to_string(Gid::load(&ib->sib_addr)), static_cast<uint16_t>(service_id),
                 Pkey{be16toh(ib->sib_pkey)}, control::ServiceId{service_id}}};
    }
    const auto ip = Address::from_sockaddr(*address);
    if (!ip)
        return std::nullopt;
    // The port is in the same place in a sockaddr_in6.
    return {{to_string(*ip), be16toh(reinterpret_cast<const sockaddr_in*>(address)->sin_port)}};
}

std::optional<ConnectHeader> decode_header(std::span<const uint8_t> bytes)
{
    if (bytes.size() < 36)
        return std::nullopt;
    const unsigned ip_version = bytes[1] >> 4;
    const auto address_at = [&](size_t offset) {
        return to_string(ip_version == 4 ? Address::ipv4(&bytes[offset + 12])
                                         : Address::ipv6(&bytes[offset]));
    };
    return {{bytes[0], ip_version, static_cast<uint16_t>(bytes[2] << 8 | bytes[3]), address_at(4),
             address_at(20), hex(bytes.data(), bytes.size())}};
}

AddrInfoEntry decode_entry(const rdma_addrinfo& info)
{
    const char* ip_family = info.ai_family == AF_INET6 ? "AF_INET6" : "AF_INET";
    AddrInfoEntry entry{
        .family = info.ai_family == AF_IB ? "AF_IB" : ip_family,
        .source = decode_address(info.ai_src_addr),
        .destination = decode_address(info.ai_dst_addr),
        .connect = decode_header({static_cast<uint8_t*>(info.ai_connect), info.ai_connect_len}),
    };
    if (info.ai_route_len >= sizeof(ibv_path_data))
        entry.route =
            control::path_fields(Path::from_wire(static_cast<ibv_path_data*>(info.ai_route)->path));
    return entry;
}

} // namespace

AddrInfo get_addrinfo(const Library& library, const Options& options, const std::string& host)
{
    rdma_addrinfo hints{.ai_qp_type = IBV_QPT_RC, .ai_port_space = RDMA_PS_TCP};
    sockaddr_storage source{};
    if (const auto ip = Address::parse_ip(options.source)) {
        hints.ai_src_len = ip->to_sockaddr(source, 0);
        hints.ai_src_addr = reinterpret_cast<sockaddr*>(&source);
    }
    ibv_path_record route{};
    if (library.hint()) {
        route = *library.hint();
        hints.ai_route = &route;
        hints.ai_route_len = sizeof(route);
    }

    rdma_addrinfo* list = nullptr;
    const char* service = options.service.empty() ? nullptr : options.service.c_str();
    if (const int error =
            ibresolve_getaddrinfo(library.handle(), host.c_str(), service, &hints, &list))
        return {.error = Problem{"getaddrinfo", "rdma_getaddrinfo failed: " +
                                                    (error == -1 || error == EAI_SYSTEM
                                                         ? std::generic_category().message(errno)
                                                         : gai_strerror(error))}};
    AddrInfo result;
    for (const rdma_addrinfo* info = list; info; info = info->ai_next)
        result.entries.push_back(decode_entry(*info));
    rdma_freeaddrinfo(list);
    return result;
}

std::string hex(const void* bytes, size_t size)
{
    std::string text;
    for (const uint8_t byte : std::span(static_cast<const uint8_t*>(bytes), size))
        text += fmt::format("{:02x}", byte);
    return text;
}

} // namespace ibr::cli
