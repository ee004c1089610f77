// SPDX-License-Identifier: MIT
// Checks and decodes ACM's requests, and encodes replies as ibacm does.
#include "acm_codec.hpp"

#include <endian.h>

namespace ibr::acm {
namespace {

using Body = decltype(Request::body);

struct PathReply {
    Header header;
    Record path;
};
static_assert(sizeof(PathReply) == sizeof(Header) + sizeof(Record));

Opcode opcode_of(const Header& header)
{
    return static_cast<Opcode>(header.opcode & opcode_mask);
}

// Converts a length to or from the wire.
uint16_t swap_length(Opcode opcode, size_t length)
{
    const auto value = static_cast<uint16_t>(length);
    return opcode == Opcode::resolve ? value : htobe16(value);
}

size_t record_count(ByteView message)
{
    return (message.size() - sizeof(Header)) / sizeof(Record);
}

Record record_at(ByteView message, size_t index)
{
    return read_wire<Record>(message, sizeof(Header) + index * sizeof(Record));
}

bool asks_the_sa(ByteView message)
{
    const Record first = record_at(message, 0);
    return record_count(message) > 0 && first.type == RecordType::path &&
           (first.flags & flag_query_sa) != 0;
}

Status take_address(const Record& record, std::optional<Address>& end, Status bad_address,
                    Status bad_type)
{
    if (end)
        return bad_address;
    if (record.type != RecordType::name && record.type != RecordType::ipv4 &&
        record.type != RecordType::ipv6)
        return bad_type;
    end = Address::load(record.type, record.address);
    return end ? Status::success : bad_address;
}

Status take_record(const Record& record, Resolve& resolve)
{
    if ((record.flags & flag_nodelay) != 0)
        resolve.nodelay = true;
    if ((record.flags & flag_warm) != 0)
        resolve.warm = true;
    if ((record.flags & flag_rdma_cm) != 0 && !resolve.query_sa)
        resolve.for_rdma_cm = true;
    if (record.type == RecordType::path) {
        if (resolve.hint)
            return Status::invalid;
        resolve.hint = record;
        return Status::success;
    }
    Status status = Status::success;
    if ((record.flags & flag_source) != 0)
        status = take_address(record, resolve.source, Status::bad_source, Status::bad_source_type);
    if (status == Status::success && (record.flags & flag_destination) != 0)
        status = take_address(record, resolve.destination, Status::bad_destination,
                              Status::bad_destination_type);
    return status;
}

Body decode_resolve(ByteView message)
{
    Resolve resolve{.query_sa = asks_the_sa(message)};
    if (resolve.query_sa && record_count(message) != 1)
        return Status::invalid;
    for (size_t i = 0; i < record_count(message); ++i)
        if (const Status status = take_record(record_at(message, i), resolve);
            status != Status::success)
            return status;
    if (resolve.destination)
        return resolve;
    if (!resolve.hint)
        return Status::bad_destination_type;
    const Path hint = Path::from_wire(resolve.hint->path);
    if (!hint.dgid && hint.dlid == Lid{})
        return Status::bad_destination;
    return resolve;
}

Body decode_counters(const Header& header, ByteView message)
{
    const Record first = record_at(message, 0);
    if (header.data[1] != 0 || record_count(message) == 0 || (first.flags & flag_source) == 0)
        return GetCounters{.index = header.data[1]};
    auto address = Address::load(first.type, first.address);
    if (!address)
        return Status::bad_source;
    return GetCounters{.address = std::move(address)};
}

// Which of the request's data bytes come back differs by opcode, as it does in ibacm.
Header reply_header(const Header& request, Status status, size_t body_size, bool ack)
{
    const Opcode opcode = opcode_of(request);
    Header reply{
        .version = version,
        .opcode = static_cast<uint8_t>(static_cast<uint8_t>(opcode) | (ack ? opcode_ack : 0)),
        .status = status,
        .length = swap_length(opcode, sizeof(Header) + body_size),
        .tid = request.tid,
    };
    if (opcode == Opcode::endpoint)
        reply.data[0] = request.data[0];
    if (opcode == Opcode::counters) {
        reply.data[0] = static_cast<uint8_t>(body_size / sizeof(uint64_t));
        reply.data[1] = request.data[1];
        reply.data[2] = request.data[2] == identity_question ? identity_answer : 0;
    }
    return reply;
}

} // namespace

std::optional<size_t> request_length(ByteView stream)
{
    if (stream.size() < sizeof(Header))
        return sizeof(Header);
    const auto header = read_wire<Header>(stream);
    const Opcode opcode = opcode_of(header);
    // The opcode decides the length's byte order, so an unknown one leaves the length unknown.
    if (header.version != version || opcode < Opcode::resolve || opcode > Opcode::endpoint)
        return std::nullopt;
    const size_t length = swap_length(opcode, header.length);
    if (length < sizeof(Header) || length > sizeof(Message))
        return std::nullopt;
    return length;
}

Request decode(ByteView message)
{
    const auto header = read_wire<Header>(message);
    if (opcode_of(header) == Opcode::resolve)
        return {header, decode_resolve(message)};
    if (opcode_of(header) == Opcode::counters)
        return {header, decode_counters(header, message)};
    return {header, GetEndpoint{.index = header.data[0], .port = header.data[1]}};
}

void append_refusal(Bytes& out, ByteView message, Status status)
{
    const auto request = read_wire<Header>(message);
    const bool echo = opcode_of(request) == Opcode::resolve && asks_the_sa(message);
    const ByteView body = echo ? message.subspan(sizeof(Header)) : ByteView{};
    append_wire(out, reply_header(request, status, body.size(), true));
    out.insert(out.end(), body.begin(), body.end());
}

void append_failure(Bytes& out, const Header& request, const Resolve& resolve, Status status,
                    FailureCause cause)
{
    const bool echo = resolve.query_sa && resolve.hint;
    const bool looked_up = status == Status::no_data || status == Status::timed_out;
    Header reply = reply_header(request, status, echo ? sizeof(Record) : 0, echo || !looked_up);
    if (request.data[2] == identity_question) {
        reply.data[0] = static_cast<uint8_t>(cause);
        reply.data[2] = identity_answer;
    }
    append_wire(out, reply);
    if (echo)
        append_wire(out, *resolve.hint);
}

void append_path(Bytes& out, const Header& request, const Resolve& resolve, const Path& path,
                 const std::optional<Address>& chosen_source, uint32_t path_notes)
{
    const size_t body_size = (chosen_source ? 2 : 1) * sizeof(Record);

    Record record{.flags = resolve.query_sa && resolve.hint ? resolve.hint->flags
                                                            : path.usage_flags() | path_notes,
                  .type = RecordType::path};
    record.path = path.to_wire();
    append_wire(out, PathReply{reply_header(request, Status::success, body_size, resolve.query_sa),
                               record});

    if (chosen_source) {
        Record source{.flags = flag_source, .type = chosen_source->type()};
        chosen_source->store(source.address);
        append_wire(out, source);
    }
}

void append_counters(Bytes& out, const Header& request, const Counters& counters)
{
    append_wire(out, reply_header(request, Status::success, sizeof(counters), true));
    for (const uint64_t value : counters)
        append_wire(out, htobe64(value));
}

void append_endpoint(Bytes& out, const Header& request, const EndpointDescription& endpoint)
{
    constexpr size_t room = (UINT16_MAX - sizeof(Header) - sizeof(EndpointInfo)) / address_size;
    const auto addresses = endpoint.addresses.first(std::min(room, endpoint.addresses.size()));
    const size_t body_size = sizeof(EndpointInfo) + addresses.size() * address_size;
    append_wire(out, reply_header(request, Status::success, body_size, true));
    append_wire(out, EndpointInfo{
                         .device_guid = htobe64(raw(endpoint.device_guid)),
                         .port = endpoint.port,
                         .port_count = endpoint.port_count,
                         .pkey = htobe16(endpoint.pkey.value),
                         .address_count = htobe16(static_cast<uint16_t>(addresses.size())),
                         .provider = "ibacmp",
                     });
    for (const Address& address : addresses) {
        std::array<char, address_size> field{};
        to_string(address).copy(field.data(), field.size() - 1);
        append_wire(out, field);
    }
}

} // namespace ibr::acm
