// SPDX-License-Identifier: MIT
#include "acm_service.hpp"

namespace ibr {
namespace {

// Where ibacm has the same failure, this is its status for it.
acm::Status status_of(Cause cause)
{
    switch (cause) {
    case Cause::none:
        return acm::Status::success;
    case Cause::no_port:
    case Cause::port_down:
    case Cause::no_source:
    case Cause::no_partition:
        return acm::Status::bad_source;
    case Cause::no_path:
    case Cause::not_cached:
    case Cause::sa_refused:
    case Cause::qos_enabled:
    case Cause::qos_unknown:
    case Cause::several_partitions:
    case Cause::other_namespace:
    case Cause::sa_slow:
    case Cause::wait_limit:
    case Cause::routed:
        return acm::Status::no_data;
    case Cause::unknown_address:
    case Cause::sa_down:
    case Cause::sa_timeout:
    case Cause::deadline:
        return acm::Status::timed_out;
    case Cause::pending:
    case Cause::overloaded:
        break;
    }
    return acm::Status::no_memory;
}

// One end of a request, if the record at this offset is an IP address in just that role.
table::End ip_end(ByteView message, size_t offset, uint32_t role)
{
    const auto flags = read_wire<uint32_t>(message, offset + offsetof(acm::Record, flags));
    const auto type = read_wire<acm::RecordType>(message, offset + offsetof(acm::Record, type));
    if ((flags & ~acm::flag_nodelay) != role ||
        (type != acm::RecordType::ipv4 && type != acm::RecordType::ipv6))
        return {};
    return {type, &message[offset + offsetof(acm::Record, address)]};
}

// False unless the request is librdmacm's usual one: an IP destination, perhaps after an IP source.
bool make_key(const acm::Header& header, ByteView message, table::Audience audience,
              table::Key& key)
{
    constexpr size_t first = sizeof(acm::Header);
    const bool has_source = message.size() == first + 2 * sizeof(acm::Record);
    if (acm::Opcode{header.opcode} != acm::Opcode::resolve ||
        (!has_source && message.size() != first + sizeof(acm::Record)))
        return false;
    const table::End source = has_source ? ip_end(message, first, acm::flag_source) : table::End{};
    const table::End destination =
        ip_end(message, message.size() - sizeof(acm::Record), acm::flag_destination);
    return (source.bytes || !has_source) && destination.bytes &&
           key.assign(source, destination, nullptr, audience);
}

} // namespace

Caller AcmService::caller_of(const acm::Header& header, const AcmPeer& peer) const
{
    return peer.is_librdmacm(header) && is_strict() ? Caller::librdmacm : Caller::acm;
}

// One probe of the shared table takes a fraction of the time of decoding and the core's searches.
bool AcmService::repeat_answer(ByteView message, const AcmPeer& peer, Bytes& out)
{
    const auto header = read_wire<acm::Header>(message);
    table::Key key;       // make_key fills it
    table::Answer answer; // find fills it
    const auto audience = caller_of(header, peer) == Caller::librdmacm ? table::Audience::rdma_cm
                                                                       : table::Audience::everyone;
    if (dispatcher_.is_watched() || peer.location != ClientLocation::here ||
        !make_key(header, message, audience, key) || !table_.find(key, answer))
        return false;

    std::optional<Address> chosen_source;
    if (answer.source_type == acm::RecordType::ipv4)
        chosen_source = Address::ipv4(answer.source);
    else if (answer.source_type == acm::RecordType::ipv6)
        chosen_source = Address::ipv6(answer.source);
    static const acm::Resolve ordinary;
    acm::append_path(out, header, ordinary, Path::from_wire(answer.path), chosen_source);
    dispatcher_.count_repeat(dispatcher_.resolver().endpoints().all().at(answer.endpoint).id);
    return true;
}

Request AcmService::translate(const acm::Header& header, const acm::Resolve& resolve,
                              const AcmPeer& peer) const
{
    Request request{.source = resolve.source,
                    .destination = resolve.destination,
                    .caller = resolve.for_rdma_cm ? Caller::shim : caller_of(header, peer),
                    .from_other_namespace = peer.location != ClientLocation::here,
                    .owner = peer.owner};
    if (resolve.hint)
        request.hint = {Path::from_wire(resolve.hint->path)};
    // For IPv4 the kernel names a QoS class even if it is 0, which a QoS policy can tell from none.
    request.hint.has_qos_class = resolve.for_rdma_cm && resolve.destination &&
                                 resolve.destination->type() == Address::Type::ipv4;
    if (resolve.query_sa)
        request.mode = Request::Mode::query_sa;
    else if (resolve.nodelay || (request.caller == Caller::librdmacm && !holds_librdmacm_))
        request.mode = Request::Mode::nodelay;
    return request;
}

uint32_t AcmService::path_notes(const Outcome& outcome) const
{
    const Endpoint* endpoint = dispatcher_.resolver().endpoints().find(outcome.endpoint.value());
    return acm::note_exact | (outcome.omission != Cause::none ? acm::note_qos : 0) |
           (endpoint && !endpoint->interfaces.empty() ? acm::note_ipoib : 0);
}

void AcmService::append_outcome(Bytes& out, const acm::Header& header, const acm::Resolve& resolve,
                                Caller caller, const AcmPeer& peer, const Outcome& outcome)
{
    if (!outcome) {
        acm::append_failure(out, header, resolve, status_of(outcome.cause));
        return;
    }
    // The shim of release 0.1.0 asks like any ACM client, and a container cannot bind to our
    // address. Transaction ID 0 may be librdmacm's, which would crash without a source.
    const bool hides_source = peer.location == ClientLocation::other_namespace && header.tid != 0;
    const uint32_t notes = stands_in_for_kernel(caller) ? path_notes(outcome) : 0;
    acm::append_path(out, header, resolve, outcome.path,
                     hides_source ? std::nullopt : outcome.chosen_source,
                     resolve.for_rdma_cm ? notes : 0);
    table_.publish(resolve, caller, outcome, notes);
}

void AcmService::answer_at_once(const acm::Request& request, ByteView message, Bytes& out)
{
    acm::Status refusal = acm::Status::invalid;
    if (const auto* status = std::get_if<acm::Status>(&request.body)) {
        refusal = *status;
        if (static_cast<acm::Opcode>(request.header.opcode & acm::opcode_mask) ==
            acm::Opcode::resolve)
            dispatcher_.count_malformed();
    } else if (const auto* get = std::get_if<acm::GetCounters>(&request.body)) {
        if (const auto values = counters(*get)) {
            acm::append_counters(out, request.header, *values);
            return;
        }
        refusal = acm::Status::bad_source;
    } else if (const auto* wanted = std::get_if<acm::GetEndpoint>(&request.body)) {
        if (const Endpoint* endpoint = endpoint_at(wanted->index, wanted->port)) {
            const PortInfo& port = dispatcher_.resolver().ports().at(endpoint->id.port).info();
            acm::append_endpoint(out, request.header,
                                 {port.device_guid, port.number, port.device_port_count,
                                  endpoint->pkey, endpoint->addresses});
            return;
        }
    }
    acm::append_refusal(out, message, refusal);
}

const Endpoint* AcmService::endpoint_at(uint8_t index, uint8_t port_number) const
{
    const Resolver& resolver = dispatcher_.resolver();
    int position = 0;
    for (const Endpoint& endpoint : resolver.endpoints().all()) {
        const uint8_t number = resolver.ports().at(endpoint.id.port).info().number;
        if (endpoint.active && (port_number == 0 || port_number == number) && ++position == index)
            return &endpoint;
    }
    return nullptr;
}

std::optional<acm::Counters> AcmService::counters(const acm::GetCounters& wanted) const
{
    const Resolver& resolver = dispatcher_.resolver();
    std::optional<EndpointId> id;
    if (wanted.address) {
        if (const auto owners = resolver.endpoints().owners(*wanted.address); !owners.empty())
            id = owners.front().endpoint;
    } else if (wanted.index == 0) {
        return resolver.stats().total;
    } else if (const Endpoint* endpoint = endpoint_at(wanted.index, 0)) {
        id = endpoint->id;
    }
    if (!id)
        return std::nullopt;
    const auto found = resolver.stats().by_endpoint.find(*id);
    return found == resolver.stats().by_endpoint.end() ? acm::Counters{} : found->second;
}

} // namespace ibr
