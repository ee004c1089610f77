// SPDX-License-Identifier: MIT
// The entry points of <ibresolve.h>, except those for verbs attributes. They check their arguments
// and call the classes that do the work.
#include "allocation.hpp"
#include "batch.hpp"
#include "handle.hpp"
#include "numbers.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

using namespace ibr;
using namespace ibr::client;

// These sizes are part of the ABI. A new field must replace a reserved one.
static_assert(sizeof(ibresolve_addr) == 72 && sizeof(ibresolve_result) == 192);
static_assert(sizeof(void*) != 8 || sizeof(ibresolve_request) == 192);
static_assert(sizeof(void*) != 8 || sizeof(ibresolve_completion) == 208);

namespace {

bool parse_lid(const char* text, uint16_t& lid)
{
    constexpr uint32_t max_unicast = 0xbfff;
    uint32_t value = 0;
    if (strncasecmp(text, "0x", 2) == 0) {
        const size_t digits = std::strspn(text + 2, "0123456789abcdefABCDEF");
        if (digits > 4 || text[2 + digits] != '\0')
            return false;
        value = static_cast<uint32_t>(std::strtoul(text + 2, nullptr, 16));
    } else if (!parse_decimal(text, max_unicast, value)) {
        return false;
    }
    lid = static_cast<uint16_t>(value);
    return value != 0 && value <= max_unicast;
}

bool parse_as(ibresolve_addr& address, uint32_t type, const char* text)
{
    address = {.type = type};
    switch (type) {
    case IBRESOLVE_ADDR_NAME:
        return *text != '\0' && memccpy(address.u.name, text, '\0', sizeof(address.u.name));
    case IBRESOLVE_ADDR_IPV4:
        return inet_pton(AF_INET, text, &address.u) == 1;
    case IBRESOLVE_ADDR_IPV6:
    case IBRESOLVE_ADDR_GID:
        return inet_pton(AF_INET6, text, &address.u) == 1;
    case IBRESOLVE_ADDR_LID:
        return parse_lid(text, address.u.lid);
    default:
        return false;
    }
}

// The caller frees the copy with one free(). So a single block holds the structure, the pointers to
// the addresses, the addresses, and the name of the provider.
ibresolve_endpoint* copy_endpoint(const Endpoint& endpoint)
{
    constexpr size_t string_size = acm::address_size + 1;
    const acm::EndpointInfo& info = endpoint.info;
    auto* copy = static_cast<ibresolve_endpoint*>(std::calloc(
        1, sizeof(ibresolve_endpoint) + info.address_count * (sizeof(char*) + string_size) +
               sizeof(info.provider)));
    if (!copy)
        return nullptr;
    auto* addresses = reinterpret_cast<const char**>(copy + 1);
    auto* text = reinterpret_cast<char*>(addresses + info.address_count);
    for (size_t i = 0; i < info.address_count; ++i, text += string_size) {
        std::memcpy(text, &endpoint.addresses[i * acm::address_size], acm::address_size);
        addresses[i] = text;
    }
    std::memcpy(text, info.provider, sizeof(info.provider));
    *copy = {.device_guid = info.device_guid,
             .pkey = info.pkey,
             .port = info.port,
             .port_count = info.port_count,
             .address_count = info.address_count,
             .addresses = addresses,
             .provider = text};
    return copy;
}

// A child shares the queue's descriptors with its parent, and would take the parent's events.
int check_queue(const ibresolve_queue* queue)
{
    if (!queue)
        return EINVAL;
    return queue->is_inherited() ? ECHILD : 0;
}

} // namespace

int ibresolve_open(ibresolve** handle, const char* where)
{
    if (!handle)
        return EINVAL;
    *handle = nullptr;
    auto* opened = create<ibresolve>();
    if (!opened)
        return ENOMEM;
    const int error = opened->client.open(where);
    if (error != 0)
        ibresolve_close(opened);
    else
        *handle = opened;
    return error;
}

void ibresolve_close(ibresolve* handle)
{
    const DeferCancellation guard;
    destroy(handle);
}

int ibresolve_set_timeout(ibresolve* handle, int milliseconds)
{
    if (!handle || milliseconds <= 0)
        return EINVAL;
    handle->client.set_timeout(milliseconds);
    return 0;
}

const char* ibresolve_strerror(int error)
{
    switch (error) {
    case ECONNREFUSED:
        return "No daemon is listening";
    case ETIMEDOUT:
        return "No answer in time";
    case ENODATA:
        return "No path to the destination";
    case EADDRNOTAVAIL:
        return "No local port has that source address or P_Key";
    case EDESTADDRREQ:
        return "Bad or missing destination";
    case ENETDOWN:
        return "The daemon cannot reach the fabric";
    case ENOBUFS:
        return "The daemon is out of room";
    case ECONNRESET:
        return "The daemon closed the connection";
    case EPROTO:
        return "The daemon's reply does not answer the request";
    case EHOSTUNREACH:
        return "The daemon's host is unknown or unreachable";
    case ENOENT:
        return "No such endpoint";
    case ENODEV:
        return "The path does not start at this device";
    case ESTALE:
        return "The port's LID has changed since the path was resolved";
    case EAGAIN:
        return "The queue is full";
    case ECHILD:
        return "The queue belongs to the parent process";
    default:
        return std::strerror(error);
    }
}

int ibresolve_parse_addr(ibresolve_addr* addr, uint32_t type, const char* text)
{
    if (!addr || !text)
        return EINVAL;
    ibresolve_addr parsed;
    if (type != IBRESOLVE_ADDR_NONE ? !parse_as(parsed, type, text)
                                    : !parse_as(parsed, IBRESOLVE_ADDR_IPV4, text) &&
                                          !parse_as(parsed, IBRESOLVE_ADDR_IPV6, text) &&
                                          !parse_as(parsed, IBRESOLVE_ADDR_NAME, text))
        return EINVAL;
    *addr = parsed;
    return 0;
}

int ibresolve_path(ibresolve* handle, const ibresolve_request* request, ibresolve_result* result)
{
    if (!result)
        return EINVAL;
    if (!handle || !request)
        return fail(*result, EINVAL);
    ibv_path_record hint;
    PathQuery query;
    if (const int error = to_query(*request, hint, query))
        return fail(*result, error);
    return handle->client.resolve(query, *result);
}

int ibresolve_batch(ibresolve* handle, const ibresolve_request* requests, ibresolve_result* results,
                    size_t count, ibresolve_progress_fn progress, void* context)
{
    if (!handle || (count > 0 && (!requests || !results)))
        return EINVAL;
    return resolve_batch(handle->client, {requests, count}, {results, count}, progress, context);
}

int ibresolve_queue_open(ibresolve* handle, size_t capacity, ibresolve_queue** queue)
{
    if (!queue)
        return EINVAL;
    *queue = nullptr;
    if (!handle || capacity == 0 || capacity > IBRESOLVE_QUEUE_MAX_CAPACITY)
        return EINVAL;
    const DeferCancellation guard;
    auto* opened = create<ibresolve_queue>(handle->client, capacity);
    const int error = opened ? opened->open() : ENOMEM;
    if (error != 0)
        destroy(opened);
    else
        *queue = opened;
    return error;
}

void ibresolve_queue_close(ibresolve_queue* queue)
{
    const DeferCancellation guard;
    destroy(queue);
}

int ibresolve_queue_fd(const ibresolve_queue* queue)
{
    return check_queue(queue) == 0 ? queue->descriptor() : -1;
}

int ibresolve_queue_submit(ibresolve_queue* queue, const ibresolve_request* request, void* cookie,
                           uint64_t* id)
{
    if (const int error = request ? check_queue(queue) : EINVAL)
        return error;
    const DeferCancellation guard;
    uint64_t unwanted_id = 0;
    return queue->submit(*request, cookie, id ? *id : unwanted_id);
}

int ibresolve_queue_collect(ibresolve_queue* queue, ibresolve_completion* completions,
                            size_t* count)
{
    if (!count)
        return EINVAL;
    const size_t room = std::exchange(*count, 0);
    if (const int error = completions && room > 0 ? check_queue(queue) : EINVAL)
        return error;
    const DeferCancellation guard;
    *count = queue->collect({completions, room});
    return 0;
}

int ibresolve_queue_cancel(ibresolve_queue* queue, uint64_t id)
{
    if (const int error = check_queue(queue))
        return error;
    const DeferCancellation guard;
    return queue->cancel(id);
}

int ibresolve_getaddrinfo(ibresolve* handle, const char* node, const char* service,
                          const rdma_addrinfo* hints, rdma_addrinfo** result)
{
    if (!handle || !result) {
        errno = EINVAL;
        return -1;
    }
    static constexpr Librdmacm stock{rdma_getaddrinfo, rdma_create_id, rdma_bind_addr,
                                     rdma_destroy_id};
    return handle->addrinfo.get(stock, node, service, hints, result);
}

int ibresolve_counters(ibresolve* handle, unsigned endpoint, uint64_t* values, size_t* count)
{
    if (!handle || !values || !count)
        return EINVAL;
    if (endpoint > UINT8_MAX)
        return ENOENT;
    Counters counters;
    if (const int error =
            handle->client.counters(counters_request(static_cast<uint8_t>(endpoint)), counters))
        return error == EADDRNOTAVAIL ? ENOENT : error;
    *count = std::min(*count, counters.count);
    std::copy_n(counters.values, *count, values);
    return 0;
}

int ibresolve_get_endpoint(ibresolve* handle, unsigned index, ibresolve_endpoint** endpoint)
{
    if (!handle || !endpoint)
        return EINVAL;
    *endpoint = nullptr;
    if (index > UINT8_MAX)
        return ENOENT;
    auto* buffer = static_cast<uint8_t*>(std::malloc(max_endpoint_reply));
    if (!buffer)
        return ENOMEM;
    Endpoint found;
    int error = handle->client.endpoint(endpoint_request(static_cast<uint8_t>(index), 0),
                                        {buffer, max_endpoint_reply}, found);
    if (error == 0) {
        *endpoint = copy_endpoint(found);
        error = *endpoint ? 0 : ENOMEM;
    }
    std::free(buffer);
    return error == EINVAL ? ENOENT : error;
}
