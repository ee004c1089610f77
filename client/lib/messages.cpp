// SPDX-License-Identifier: MIT
// The client's side of the ACM wire format.
#include "messages.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <endian.h>

namespace ibr::client {
namespace {

using acm::Opcode;
using acm::RecordType;

template <typename Value>
Value value_at(Bytes bytes, size_t offset = 0)
{
    Value value;
    std::memcpy(&value, bytes.data() + offset, sizeof(value));
    return value;
}

// The length is in host order for a resolve, and big-endian otherwise. This converts either way.
uint16_t wire_length(Opcode opcode, size_t length)
{
    const auto value = static_cast<uint16_t>(length);
    return opcode == Opcode::resolve ? value : htobe16(value);
}

void set_header(Request& request, Opcode opcode, size_t record_count)
{
    request.header.version = acm::version;
    request.header.opcode = static_cast<uint8_t>(opcode);
    request.header.length =
        wire_length(opcode, sizeof(acm::Header) + record_count * sizeof(acm::Record));
}

size_t address_length(End end)
{
    if (end.type == RecordType::name)
        return strnlen(static_cast<const char*>(end.bytes), acm::address_size - 1);
    return end.type == RecordType::ipv4 ? sizeof(in_addr) : sizeof(in6_addr);
}

void set_address(acm::Record& record, End end, uint32_t flags)
{
    record.flags = flags;
    record.type = end.type;
    std::memcpy(record.address, end.bytes, address_length(end));
}

bool is_path_field(const ibresolve_addr& address)
{
    return address.type == IBRESOLVE_ADDR_GID || address.type == IBRESOLVE_ADDR_LID;
}

bool to_end(const ibresolve_addr& address, End& end, ibv_gid& gid, __be16& lid)
{
    switch (address.type) {
    case IBRESOLVE_ADDR_NONE:
        return true;
    case IBRESOLVE_ADDR_NAME:
        end = {RecordType::name, address.u.name};
        return address.u.name[0] != '\0' && std::memchr(address.u.name, 0, sizeof(address.u.name));
    case IBRESOLVE_ADDR_IPV4:
        end = {RecordType::ipv4, &address.u.ipv4};
        return true;
    case IBRESOLVE_ADDR_IPV6:
        end = {RecordType::ipv6, &address.u.ipv6};
        return true;
    case IBRESOLVE_ADDR_GID:
        gid = address.u.gid;
        return true;
    case IBRESOLVE_ADDR_LID:
        lid = htobe16(address.u.lid);
        return true;
    default:
        return false;
    }
}

int to_errno(acm::Status status)
{
    switch (status) {
    case acm::Status::success:
        return 0;
    case acm::Status::no_memory:
        return ENOBUFS;
    case acm::Status::invalid:
        return EINVAL;
    case acm::Status::no_data:
        return ENODATA;
    case acm::Status::not_connected:
        return ENETDOWN;
    case acm::Status::timed_out:
        return ETIMEDOUT;
    case acm::Status::bad_source:
    case acm::Status::bad_source_type:
        return EADDRNOTAVAIL;
    case acm::Status::bad_destination:
    case acm::Status::bad_destination_type:
        return EDESTADDRREQ;
    }
    // ibacm also passes on errno values and SA statuses. None of them comes with a path.
    return ENODATA;
}

bool is_zero(const ibv_gid& gid)
{
    return (gid.global.subnet_prefix | gid.global.interface_id) == 0;
}

// An SA asked for a link-local GID answers with the subnet's own prefix.
bool gid_matches(const ibv_gid& asked, const ibv_gid& given)
{
    const __be64 link_local = htobe64(0xfe80ULL << 48);
    return is_zero(asked) || (asked.global.interface_id == given.global.interface_id &&
                              (asked.global.subnet_prefix == given.global.subnet_prefix ||
                               asked.global.subnet_prefix == link_local));
}

bool satisfies(const ibv_path_record& path, const ibv_path_record& hint)
{
    const __be16 partition = htobe16(0x7fff);
    return gid_matches(hint.dgid, path.dgid) && gid_matches(hint.sgid, path.sgid) &&
           (hint.dlid == 0 || hint.dlid == path.dlid) &&
           (hint.slid == 0 || hint.slid == path.slid) &&
           ((hint.pkey & partition) == 0 || ((hint.pkey ^ path.pkey) & partition) == 0);
}

// Returns null if the request has no hint. Unused records are zero.
const ibv_path_record* hint_of(const Request& request)
{
    for (const acm::Record& record : request.records)
        if (record.type == RecordType::path)
            return &record.path;
    return nullptr;
}

// Such a request is always a lone path record.
bool is_sa_query(const Request& request)
{
    return (request.records[0].flags & acm::flag_query_sa) != 0;
}

bool is_source(const acm::Record& record)
{
    return (record.flags & acm::flag_source) != 0 &&
           (record.type == RecordType::name || record.type == RecordType::ipv4 ||
            record.type == RecordType::ipv6);
}

} // namespace

static_assert(IBRESOLVE_ADDR_NAME == static_cast<int>(RecordType::name) &&
              IBRESOLVE_ADDR_IPV4 == static_cast<int>(RecordType::ipv4) &&
              IBRESOLVE_ADDR_IPV6 == static_cast<int>(RecordType::ipv6));
static_assert(IBRESOLVE_CAUSE_OVERLOADED == static_cast<int>(acm::FailureCause::overloaded));

int to_query(const ibresolve_request& request, ibv_path_record& hint_storage, PathQuery& query)
{
    uint32_t unknown = request.flags & ~(IBRESOLVE_NODELAY | IBRESOLVE_QUERY_SA |
                                         IBRESOLVE_NO_TABLE | IBRESOLVE_WARM);
    unknown |= request.source.reserved | request.destination.reserved;
    for (const uint32_t word : request.reserved)
        unknown |= word;
    if (unknown != 0)
        return EINVAL;

    query = {.flags = request.flags};
    ibv_path_record& hint = hint_storage;
    hint = request.hint ? *request.hint : ibv_path_record{};
    if (request.hint || is_path_field(request.source) || is_path_field(request.destination))
        query.hint = &hint;
    if (!to_end(request.source, query.source, hint.sgid, hint.slid))
        return EADDRNOTAVAIL;
    if (!to_end(request.destination, query.destination, hint.dgid, hint.dlid))
        return EDESTADDRREQ;
    if (!query.destination.bytes && hint.dlid == 0 && is_zero(hint.dgid))
        return EDESTADDRREQ;
    // With a name or an IP address, both daemons would ignore the flag and return a cached path.
    if ((request.flags & IBRESOLVE_QUERY_SA) != 0 &&
        (query.source.bytes || query.destination.bytes))
        return EINVAL;
    return 0;
}

Bytes Request::bytes() const
{
    return {reinterpret_cast<const uint8_t*>(this),
            wire_length(static_cast<Opcode>(header.opcode), header.length)};
}

Request resolve_request(const PathQuery& query)
{
    const uint32_t flags = ((query.flags & IBRESOLVE_NODELAY) != 0 ? acm::flag_nodelay : 0) |
                           ((query.flags & IBRESOLVE_QUERY_SA) != 0 ? acm::flag_query_sa : 0) |
                           ((query.flags & IBRESOLVE_WARM) != 0 ? acm::flag_warm : 0) |
                           (query.for_rdma_cm ? acm::flag_rdma_cm : 0);
    Request request{};
    size_t count = 0;
    if (query.source.bytes)
        set_address(request.records[count++], query.source, acm::flag_source);
    if (query.destination.bytes)
        set_address(request.records[count++], query.destination, acm::flag_destination | flags);
    if (query.hint) {
        acm::Record& record = request.records[count++];
        record.flags = query.destination.bytes ? 0 : flags;
        record.type = RecordType::path;
        std::memcpy(record.address, query.hint, sizeof(*query.hint));
    }
    set_header(request, Opcode::resolve, count);
    request.header.data[2] = acm::identity_question;
    return request;
}

Request counters_request(uint8_t endpoint, End address)
{
    Request request{};
    request.header.data[1] = endpoint;
    if (address.bytes)
        set_address(request.records[0], address, acm::flag_source);
    set_header(request, Opcode::counters, address.bytes ? 1 : 0);
    return request;
}

Request endpoint_request(uint8_t index, uint8_t port)
{
    Request request{};
    request.header.data[0] = index;
    request.header.data[1] = port;
    set_header(request, Opcode::endpoint, 0);
    return request;
}

bool is_sa_query_without_source(const Request& request)
{
    const ibv_path_record* hint = hint_of(request);
    return hint && is_sa_query(request) && hint->slid == 0 && is_zero(hint->sgid);
}

Request probe_request()
{
    Request request = counters_request(0);
    request.header.data[2] = acm::identity_question;
    return request;
}

bool is_ibresolved(Bytes reply)
{
    return value_at<acm::Header>(reply).data[2] == acm::identity_answer;
}

bool peek_tid(Bytes received, uint64_t& tid)
{
    if (received.size() < sizeof(acm::Header))
        return false;
    tid = value_at<acm::Header>(received).tid;
    return true;
}

int frame_reply(Bytes received, Opcode opcode, size_t limit, Bytes& reply)
{
    if (received.size() < sizeof(acm::Header))
        return EAGAIN;
    const auto header = value_at<acm::Header>(received);
    const size_t length = wire_length(opcode, header.length);
    if (header.version != acm::version ||
        (header.opcode & acm::opcode_mask) != static_cast<uint8_t>(opcode) ||
        length < sizeof(header) || length > limit)
        return EPROTO;
    if (received.size() < length)
        return EAGAIN;
    reply = received.first(length);
    return 0;
}

int fail(ibresolve_result& result, int error, int status)
{
    result = {.error = error, .acm_status = status};
    return error;
}

int parse_path(Bytes reply, const Request& request, ibresolve_result& result)
{
    const auto header = value_at<acm::Header>(reply);
    if (header.status != acm::Status::success) {
        fail(result, to_errno(header.status), static_cast<int>(header.status));
        result.cause = is_ibresolved(reply) ? header.data[0] : 0;
        return result.error;
    }
    const Bytes body = reply.subspan(sizeof(acm::Header));
    if (body.empty() || body.size() % sizeof(acm::Record) != 0)
        return fail(result, EPROTO);

    const auto first = value_at<acm::Record>(body);
    const ibv_path_record* hint = hint_of(request);
    if (first.type != RecordType::path || first.path.dlid == 0 || first.path.slid == 0 ||
        (hint && !satisfies(first.path, *hint)))
        return fail(result, EPROTO);
    result = {.route = {.flags = first.flags, .path = first.path}};
    // This reply repeats the request's flags, which the kernel would refuse in a route.
    if (is_sa_query(request))
        result.route.flags =
            IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL;

    for (size_t offset = sizeof(first); offset < body.size(); offset += sizeof(first)) {
        const auto record = value_at<acm::Record>(body, offset);
        if (is_source(record)) {
            result.source.type = static_cast<uint32_t>(record.type);
            std::memcpy(&result.source.u, record.address,
                        address_length({record.type, record.address}));
            break;
        }
    }
    return 0;
}

int parse_counters(Bytes reply, Counters& counters)
{
    const auto header = value_at<acm::Header>(reply);
    if (header.status != acm::Status::success)
        return to_errno(header.status);
    counters.count = header.data[0];
    if (counters.count > std::min(max_counters, (reply.size() - sizeof(header)) / sizeof(uint64_t)))
        return EPROTO;
    for (size_t i = 0; i < counters.count; ++i)
        counters.values[i] =
            be64toh(value_at<uint64_t>(reply, sizeof(header) + i * sizeof(uint64_t)));
    return 0;
}

int parse_endpoint(Bytes reply, Endpoint& endpoint)
{
    if (const int error = to_errno(value_at<acm::Header>(reply).status))
        return error;
    const Bytes body = reply.subspan(sizeof(acm::Header));
    acm::EndpointInfo& info = endpoint.info;
    if (body.size() < sizeof(info))
        return EPROTO;
    info = value_at<acm::EndpointInfo>(body);
    info.device_guid = be64toh(info.device_guid);
    info.pkey = be16toh(info.pkey);
    info.address_count = be16toh(info.address_count);
    info.provider[sizeof(info.provider) - 1] = '\0';
    const size_t size = info.address_count * acm::address_size;
    if (size > body.size() - sizeof(info))
        return EPROTO;
    endpoint.addresses = body.subspan(sizeof(info), size);
    return 0;
}

} // namespace ibr::client
