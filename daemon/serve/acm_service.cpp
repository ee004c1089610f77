// SPDX-License-Identifier: MIT
// Turns ACM's requests into the core's, and the core's outcomes into ACM's replies.
#include "acm_service.hpp"

namespace ibr {
namespace {

// Where ibacm can fail in the same way, this gives the status that ibacm would.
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

acm::FailureCause failure_cause_of(Cause cause)
{
    switch (cause) {
    case Cause::no_port:
        return acm::FailureCause::no_port;
    case Cause::port_down:
        return acm::FailureCause::port_down;
    case Cause::no_source:
        return acm::FailureCause::no_source;
    case Cause::no_partition:
        return acm::FailureCause::no_partition;
    case Cause::unknown_address:
        return acm::FailureCause::unknown_address;
    case Cause::no_path:
        return acm::FailureCause::no_path;
    case Cause::not_cached:
        return acm::FailureCause::not_cached;
    case Cause::sa_down:
        return acm::FailureCause::sa_down;
    case Cause::sa_timeout:
        return acm::FailureCause::sa_timeout;
    case Cause::sa_refused:
        return acm::FailureCause::sa_refused;
    case Cause::deadline:
        return acm::FailureCause::deadline;
    case Cause::overloaded:
        return acm::FailureCause::overloaded;
    default: // success, or a request that is left to the kernel
        return acm::FailureCause::unknown;
    }
}

} // namespace

Caller AcmService::caller_of(const acm::Header& header, const AcmPeer& peer) const
{
    return peer.is_librdmacm(header) && is_strict() ? Caller::librdmacm : Caller::acm;
}

Request AcmService::translate(const acm::Header& header, const acm::Resolve& resolve,
                              const AcmPeer& peer) const
{
    Request request{.source = resolve.source,
                    .destination = resolve.destination,
                    .caller = resolve.for_rdma_cm ? Caller::shim : caller_of(header, peer),
                    .from_other_namespace = peer.location != ClientLocation::here,
                    .may_be_old_shim = header.tid != 0 && header.data[2] != acm::identity_question,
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
        acm::append_failure(out, header, resolve, status_of(outcome.cause),
                            failure_cause_of(outcome.cause));
        return;
    }
    // librdmacm and ib_acme always send transaction ID 0, and no release of our library does.
    if (!resolve.query_sa && !resolve.warm)
        dispatcher_.count_answer(header.tid == 0 ? ClientKind::stock : ClientKind::library,
                                 outcome.path);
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
