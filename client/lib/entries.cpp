// SPDX-License-Identifier: MIT
// Builds rdma_addrinfo entries with the same bytes as librdmacm's.
#include "entries.hpp"

#include "host_lookup.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace ibr::client {
namespace {

// The IP addressing header at the start of rdma_cm's private data (IBTA annex A11).
struct ConnectHeader {
    uint8_t version;
    uint8_t ip_version; // in the high nibble
    uint16_t port;
    uint8_t source[16]; // IPv4 is in the last four bytes
    uint8_t destination[16];
};
static_assert(sizeof(ConnectHeader) == 36);

// calloc() is avoided throughout: glibc's skips the per-thread cache and takes a lock.
template <typename Field, typename Size>
bool set_field(Field*& field, Size& field_size, const void* bytes, size_t size)
{
    field = static_cast<Field*>(std::malloc(size));
    if (!field)
        return false;
    std::memcpy(field, bytes, size);
    field_size = static_cast<Size>(size);
    return true;
}

rdma_addrinfo* new_entry(int flags, int family, int qp_type, int port_space)
{
    auto* entry = static_cast<rdma_addrinfo*>(std::malloc(sizeof(rdma_addrinfo)));
    if (!entry)
        return nullptr;
    // Each field is set by itself, because an initialiser takes a slow `rep stos` on x86.
    entry->ai_flags = flags;
    entry->ai_family = family;
    entry->ai_qp_type = qp_type;
    entry->ai_port_space = port_space;
    entry->ai_src_len = entry->ai_dst_len = 0;
    entry->ai_src_addr = entry->ai_dst_addr = nullptr;
    entry->ai_src_canonname = entry->ai_dst_canonname = nullptr;
    entry->ai_route_len = entry->ai_connect_len = 0;
    entry->ai_route = entry->ai_connect = nullptr;
    entry->ai_next = nullptr;
    return entry;
}

// One of an entry's addresses. It may come from the caller, and be too short for its family.
struct Address {
    const sockaddr* any;
    socklen_t size;

    template <typename Specific>
    [[nodiscard]] const Specific* as(int family) const
    {
        return size >= sizeof(Specific) && any->sa_family == family
                   ? reinterpret_cast<const Specific*>(any)
                   : nullptr;
    }

    [[nodiscard]] End end() const
    {
        if (const auto* ipv4 = as<sockaddr_in>(AF_INET))
            return {acm::RecordType::ipv4, &ipv4->sin_addr};
        if (const auto* ipv6 = as<sockaddr_in6>(AF_INET6))
            return {acm::RecordType::ipv6, &ipv6->sin6_addr};
        return {};
    }

    // Returns null for the wildcard address, which leaves the choice of a port to the kernel.
    [[nodiscard]] const sockaddr_ib* bound_ib() const
    {
        const auto* ib = as<sockaddr_ib>(AF_IB);
        return ib && (ib->sib_addr.sib_subnet_prefix | ib->sib_addr.sib_interface_id) != 0
                   ? ib
                   : nullptr;
    }

    [[nodiscard]] uint8_t traffic_class() const
    {
        if (const auto* ipv6 = as<sockaddr_in6>(AF_INET6))
            return static_cast<uint8_t>(be32toh(ipv6->sin6_flowinfo) >> 20);
        if (const auto* ib = as<sockaddr_ib>(AF_IB))
            return static_cast<uint8_t>(be32toh(ib->sib_flowinfo) >> 20);
        return 0;
    }

    [[nodiscard]] __be16 port() const
    {
        if (const auto* ipv4 = as<sockaddr_in>(AF_INET))
            return ipv4->sin_port;
        if (const auto* ipv6 = as<sockaddr_in6>(AF_INET6))
            return ipv6->sin6_port;
        if (const auto* ib = as<sockaddr_ib>(AF_IB))
            return htobe16(static_cast<uint16_t>(be64toh(ib->sib_sid)));
        return 0;
    }
};

Address source_of(const rdma_addrinfo& entry)
{
    return {entry.ai_src_addr, entry.ai_src_len};
}

Address destination_of(const rdma_addrinfo& entry)
{
    return {entry.ai_dst_addr, entry.ai_dst_len};
}

// Returns 0 if the service ID is not known. That is so for an IP lookup by rdma_resolve_route(),
// which names no port space. Only that call can come after the program has set a type of service,
// so a known service ID also tells the daemon that the type of service is 0.
__be64 service_id(const rdma_addrinfo& entry)
{
    const Address destination = destination_of(entry);
    if (destination.port() == 0)
        return 0;
    if (const auto* ib = destination.as<sockaddr_ib>(AF_IB))
        return ib->sib_sid;
    if (entry.ai_port_space == 0)
        return 0;
    sockaddr_ib address;
    set_service_id(address, entry.ai_port_space, destination.port());
    return address.sib_sid;
}

// Returns false unless both ends have the same IP version. In that case librdmacm would crash, or
// copy stray bytes.
bool make_connect_header(const rdma_addrinfo& entry, ConnectHeader& header)
{
    const End source = source_of(entry).end();
    const End destination = destination_of(entry).end();
    if (!source.bytes || source.type != destination.type)
        return false;
    if (source.type == acm::RecordType::ipv4) {
        header.ip_version = 4 << 4;
        std::memcpy(header.source + 12, source.bytes, 4);
        std::memcpy(header.destination + 12, destination.bytes, 4);
    } else {
        header.ip_version = 6 << 4;
        std::memcpy(header.source, source.bytes, 16);
        std::memcpy(header.destination, destination.bytes, 16);
    }
    return true;
}

sockaddr_ib ib_address(Address given, const ibv_path_record& path, const ibv_gid& gid,
                       int port_space)
{
    // librdmacm rebuilds such an address. That loses its traffic class, and its service ID unless
    // that stands for an IP port.
    if (const sockaddr_ib* ib = given.bound_ib())
        return *ib;
    sockaddr_ib address{.sib_family = AF_IB,
                        .sib_pkey = path.pkey,
                        .sib_flowinfo = htobe32(be32toh(path.flowlabel_hoplimit) >> 8)};
    std::memcpy(&address.sib_addr, &gid, sizeof(gid));
    set_service_id(address, port_space, given.port());
    return address;
}

} // namespace

void free_entry(rdma_addrinfo* entry)
{
    if (!entry)
        return;
    std::free(entry->ai_src_addr);
    std::free(entry->ai_dst_addr);
    std::free(entry->ai_route);
    std::free(entry->ai_connect);
    std::free(entry);
}

int make_entry(const char* node, const char* service, const rdma_addrinfo* hints,
               rdma_addrinfo*& entry)
{
    Host host;
    Address destination{};
    if (node || service) {
        if (const int error = look_up_host(node, service, hints, host))
            return error;
        destination = {&host.address.any, host.address.size};
        entry = new_entry(0, host.address.any.sa_family, host.qp_type, host.port_space);
    } else {
        destination = destination_of(*hints);
        entry =
            new_entry(hints->ai_flags, hints->ai_family, hints->ai_qp_type, hints->ai_port_space);
    }
    const Address source = hints ? source_of(*hints) : Address{};
    if (entry &&
        (destination.size == 0 ||
         set_field(entry->ai_dst_addr, entry->ai_dst_len, destination.any, destination.size)) &&
        (source.size == 0 ||
         set_field(entry->ai_src_addr, entry->ai_src_len, source.any, source.size)))
        return 0;
    free_entry(entry);
    errno = ENOMEM;
    return -1;
}

PathQuery query_for(const rdma_addrinfo& entry, const rdma_addrinfo& hints,
                    ibv_path_record& hint_storage)
{
    const Address source = source_of(entry);
    const Address destination = destination_of(entry);
    PathQuery query{.source = source.end(), .destination = destination.end(), .for_rdma_cm = true};
    if (query.destination.bytes && (hints.ai_flags & (RAI_NUMERICHOST | RAI_NOROUTE)) != 0)
        query.flags = IBRESOLVE_NODELAY;

    ibv_path_record& hint = hint_storage;
    hint = {};
    if (hints.ai_route && (hints.ai_route_len == sizeof(ibv_path_record) ||
                           hints.ai_route_len == sizeof(ibv_path_data))) {
        const auto* end = static_cast<const uint8_t*>(hints.ai_route) + hints.ai_route_len;
        std::memcpy(&hint, end - sizeof(hint), sizeof(hint));
    }
    // The kernel takes the partition from the source, or from the destination if there is none.
    const sockaddr_ib* ib_source = source.bound_ib();
    const auto* ib_destination = destination.as<sockaddr_ib>(AF_IB);
    if (ib_source)
        std::memcpy(&hint.sgid, &ib_source->sib_addr, sizeof(ibv_gid));
    if (ib_destination)
        std::memcpy(&hint.dgid, &ib_destination->sib_addr, sizeof(ibv_gid));
    if (const sockaddr_ib* end = ib_source ? ib_source : ib_destination; end && hint.pkey == 0)
        hint.pkey = end->sib_pkey;
    if (hint.service_id == 0)
        hint.service_id = service_id(entry);
    if (hint.tclass == 0)
        hint.tclass = source.traffic_class();

    if (hints.ai_route_len != 0 || ib_source || ib_destination || hint.service_id != 0 ||
        hint.tclass != 0)
        query.hint = &hint;
    return query;
}

bool add_route(rdma_addrinfo& entry, const ibresolve_result& result)
{
    if (entry.ai_src_len == 0 && result.source.type == IBRESOLVE_ADDR_IPV4) {
        const sockaddr_in source{.sin_family = AF_INET, .sin_addr = result.source.u.ipv4};
        if (!set_field(entry.ai_src_addr, entry.ai_src_len, &source, sizeof(source)))
            return false;
    } else if (entry.ai_src_len == 0 && result.source.type == IBRESOLVE_ADDR_IPV6) {
        const sockaddr_in6 source{.sin6_family = AF_INET6, .sin6_addr = result.source.u.ipv6};
        if (!set_field(entry.ai_src_addr, entry.ai_src_len, &source, sizeof(source)))
            return false;
    }
    return set_field(entry.ai_route, entry.ai_route_len, &result.route, sizeof(result.route));
}

rdma_addrinfo* make_ib_entry(const rdma_addrinfo& entry)
{
    ConnectHeader header{};
    const bool over_ip = entry.ai_family != AF_IB;
    if (over_ip && !make_connect_header(entry, header))
        return nullptr;
    const auto& route = *static_cast<const ibv_path_data*>(entry.ai_route);
    const sockaddr_ib source =
        ib_address(source_of(entry), route.path, route.path.sgid, entry.ai_port_space);
    const sockaddr_ib destination =
        ib_address(destination_of(entry), route.path, route.path.dgid, entry.ai_port_space);

    rdma_addrinfo* ib_entry =
        new_entry(entry.ai_flags, AF_IB, entry.ai_qp_type, entry.ai_port_space);
    if (ib_entry && set_field(ib_entry->ai_route, ib_entry->ai_route_len, &route, sizeof(route)) &&
        set_field(ib_entry->ai_src_addr, ib_entry->ai_src_len, &source, sizeof(source)) &&
        set_field(ib_entry->ai_dst_addr, ib_entry->ai_dst_len, &destination, sizeof(destination)) &&
        (!over_ip ||
         set_field(ib_entry->ai_connect, ib_entry->ai_connect_len, &header, sizeof(header))))
        return ib_entry;
    free_entry(ib_entry);
    return nullptr;
}

} // namespace ibr::client
