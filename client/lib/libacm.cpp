// SPDX-License-Identifier: MIT
// The functions of ibacm's libacm, on top of one handle for the whole process.

// The build must not depend on whether ibacm is installed.
#define IBRESOLVE_NO_ACM_H
#include <ibresolve/libacm.h>

#include "handle.hpp"

#include <arpa/inet.h>
#include <cerrno>
#include <cstdio>
#include <cstring>

using namespace ibr;
using namespace ibr::client;

static_assert(sizeof(acm_ep_config_data) == sizeof(acm::EndpointInfo));

namespace {

ibresolve* connected = nullptr;

// Returns as libacm does: 0, or -1 with errno set. Its errno values are coarser than ours.
int libacm_return(int error, int status = no_status)
{
    if (error == 0)
        return 0;
    switch (status) {
    case no_status:
        errno = error;
        break;
    case static_cast<int>(acm::Status::no_memory):
        errno = ENOMEM;
        break;
    case static_cast<int>(acm::Status::no_data):
        errno = ENODATA;
        break;
    case static_cast<int>(acm::Status::not_connected):
        errno = ENOTCONN;
        break;
    case static_cast<int>(acm::Status::timed_out):
        errno = ETIMEDOUT;
        break;
    case static_cast<int>(acm::Status::bad_source):
    case static_cast<int>(acm::Status::bad_destination):
        errno = EADDRNOTAVAIL;
        break;
    default:
        errno = EINVAL;
    }
    return -1;
}

// These two return an empty End if the address is null, too long or of another family.
End name_end(const char* name)
{
    if (!name || strnlen(name, acm::address_size) == acm::address_size)
        return {};
    return {acm::RecordType::name, name};
}

End ip_end(const sockaddr* address)
{
    if (address && address->sa_family == AF_INET)
        return {acm::RecordType::ipv4, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr};
    if (address && address->sa_family == AF_INET6)
        return {acm::RecordType::ipv6, &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr};
    return {};
}

int resolve(PathQuery query, uint32_t flags, ibresolve_result& result)
{
    if (!connected)
        return libacm_return(ENOTCONN);
    if ((flags & acm::flag_nodelay) != 0)
        query.flags |= IBRESOLVE_NODELAY;
    if ((flags & acm::flag_query_sa) != 0)
        query.flags |= query.destination.bytes ? IBRESOLVE_NO_TABLE : IBRESOLVE_QUERY_SA;
    const int error = connected->client.resolve(query, result);
    return libacm_return(error, result.acm_status);
}

void print_source(const ibresolve_addr& source)
{
    char text[INET6_ADDRSTRLEN];
    const int family = source.type == IBRESOLVE_ADDR_IPV4 ? AF_INET : AF_INET6;
    std::printf("Source: %s\n", source.type == IBRESOLVE_ADDR_NAME
                                    ? source.u.name
                                    : inet_ntop(family, &source.u, text, sizeof(text)));
}

int resolve_ends(End source, End destination, ibv_path_data** paths, int* count, uint32_t flags,
                 int print)
{
    if (!destination.bytes || !paths || !count)
        return libacm_return(EINVAL);
    ibresolve_result result;
    if (resolve({source, destination}, flags, result) != 0)
        return -1;
    *paths = static_cast<ibv_path_data*>(std::malloc(sizeof(ibv_path_data)));
    if (!*paths)
        return libacm_return(ENOMEM);
    **paths = result.route;
    *count = 1;
    if (print != 0 && result.source.type != IBRESOLVE_ADDR_NONE)
        print_source(result.source);
    return 0;
}

int query_counters(const Request& request, uint64_t** values, int* count)
{
    if (!values || !count)
        return libacm_return(EINVAL);
    if (!connected)
        return libacm_return(ENOTCONN);
    Counters counters{};
    if (const int error = connected->client.counters(request, counters))
        return libacm_return(error);
    *values = static_cast<uint64_t*>(std::malloc(sizeof(counters.values)));
    if (!*values)
        return libacm_return(ENOMEM);
    std::memcpy(*values, counters.values, sizeof(counters.values));
    *count = static_cast<int>(counters.count);
    return 0;
}

int copy_endpoint(const Endpoint& endpoint, acm_ep_config_data** data)
{
    auto* copy =
        static_cast<uint8_t*>(std::malloc(sizeof(endpoint.info) + endpoint.addresses.size()));
    if (!copy)
        return ENOMEM;
    std::memcpy(copy, &endpoint.info, sizeof(endpoint.info));
    std::memcpy(copy + sizeof(endpoint.info), endpoint.addresses.data(), endpoint.addresses.size());
    *data = reinterpret_cast<acm_ep_config_data*>(copy);
    return 0;
}

} // namespace

int ib_acm_connect(char* service)
{
    const DeferCancellation guard;
    ib_acm_disconnect();
    if (const int error = ibresolve_open(&connected, service))
        return libacm_return(error);
    const int error = connected->client.connect();
    if (error != 0)
        ib_acm_disconnect();
    return libacm_return(error);
}

void ib_acm_disconnect()
{
    ibresolve_close(connected);
    connected = nullptr;
}

int ib_acm_resolve_name(char* src, char* dest, ibv_path_data** paths, int* count, uint32_t flags,
                        int print)
{
    if (src && !name_end(src).bytes)
        return libacm_return(EINVAL);
    return resolve_ends(name_end(src), name_end(dest), paths, count, flags, print);
}

int ib_acm_resolve_ip(sockaddr* src, sockaddr* dest, ibv_path_data** paths, int* count,
                      uint32_t flags, int print)
{
    if (src && !ip_end(src).bytes)
        return libacm_return(EINVAL);
    return resolve_ends(ip_end(src), ip_end(dest), paths, count, flags, print);
}

int ib_acm_resolve_path(ibv_path_record* path, uint32_t flags)
{
    if (!path)
        return libacm_return(EINVAL);
    ibresolve_result result;
    if (resolve({.hint = path}, flags, result) != 0)
        return -1;
    *path = result.route.path;
    return 0;
}

int ib_acm_query_perf(int index, uint64_t** counters, int* count)
{
    if (index < 0 || index > UINT8_MAX)
        return libacm_return(EINVAL);
    return query_counters(counters_request(static_cast<uint8_t>(index)), counters, count);
}

int ib_acm_query_perf_ep_addr(uint8_t* src, uint8_t type, uint64_t** counters, int* count)
{
    const End address = type == ACM_EP_INFO_NAME ? name_end(reinterpret_cast<const char*>(src))
                                                 : ip_end(reinterpret_cast<const sockaddr*>(src));
    if (!address.bytes || address.type != acm::RecordType{type})
        return libacm_return(EINVAL);
    return query_counters(counters_request(0, address), counters, count);
}

int ib_acm_enum_ep(int index, acm_ep_config_data** data, uint8_t port)
{
    if (index < 0 || index > UINT8_MAX || !data)
        return libacm_return(EINVAL);
    if (!connected)
        return libacm_return(ENOTCONN);
    auto* buffer = static_cast<uint8_t*>(std::malloc(max_endpoint_reply));
    if (!buffer)
        return libacm_return(ENOMEM);
    Endpoint endpoint;
    int error = connected->client.endpoint(endpoint_request(static_cast<uint8_t>(index), port),
                                           {buffer, max_endpoint_reply}, endpoint);
    if (error == 0)
        error = copy_endpoint(endpoint, data);
    std::free(buffer);
    return libacm_return(error);
}

const char* ib_acm_cntr_name(int index)
{
    static constexpr const char* names[ACM_MAX_COUNTER] = {
        "Error Count",      "Resolve Count",     "No Data",           "Addr Query Count",
        "Addr Cache Count", "Route Query Count", "Route Cache Count",
    };
    return index >= 0 && index < ACM_MAX_COUNTER ? names[index] : "Unknown";
}
