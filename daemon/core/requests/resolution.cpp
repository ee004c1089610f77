// SPDX-License-Identifier: MIT
// The stages of a request, and the rules for what is left to the kernel.
#include "requests/resolution.hpp"

#include "requests/rails.hpp"

#include <fmt/format.h>

#include <utility>

namespace ibr {
namespace {

std::string seconds(Duration duration)
{
    return fmt::format("{:.1f} s", std::chrono::duration<double>(duration).count());
}

// This is the record that ibacm gives, which has no selectors and no packet lifetime.
Path loopback_path(const PortInfo& port, const PathQuery& query)
{
    return {.dgid = query.dgid,
            .sgid = query.sgid,
            .dlid = port.lid,
            .slid = port.lid,
            .reversible = true,
            .pkey = query.pkey,
            .mtu = port.mtu,
            .rate = port.rate};
}

// An SA that is merely slow or busy is not asked again by way of the other ports.
bool may_differ_by_rail(Cause cause)
{
    return cause == Cause::no_path || cause == Cause::sa_down;
}

} // namespace

// Adds a step to the trace, if the request asked for one. For each start, a stage is noted once
// when it starts to wait, and once when it ends.
template <typename Describe>
void Resolution::note(std::string_view stage, Cause cause, Describe describe)
{
    if (!request_.trace)
        return;
    const bool settled = cause != Cause::pending;
    std::vector<TraceStep>& trace = outcome_.trace;
    if (std::none_of(trace.begin(), trace.end(), [&](const TraceStep& step) {
            return step.stage == stage && step.settled == settled && step.attempt == attempt_;
        }))
        trace.push_back(
            {stage, describe(), parts_.context.now - options_.since, settled, attempt_});
}

// Notes how long a stage's result is good for, or which lookup the request must wait for.
template <typename Value, typename MakeWait>
Cause Resolution::take(const StageResult<Value>& found, MakeWait make_wait)
{
    if (found.cause == Cause::pending) {
        wait_ = make_wait();
        merged_ = found.merged;
    }
    outcome_.good_until = std::min(outcome_.good_until, found.good_until);
    return found.cause;
}

void Resolution::run()
{
    outcome_.good_until = Time::max();
    outcome_.cause = resolve();
    // A suspended port may turn out to be the port, source or partition that the request lacks.
    const bool lacks_port =
        outcome_.cause >= Cause::no_port && outcome_.cause <= Cause::no_partition;
    if (lacks_port && std::ranges::any_of(parts_.ports, [](const auto& item) {
            return item.second.is_suspended();
        }))
        outcome_.cause = Cause::pending;
}

Cause Resolution::resolve()
{
    if (parts_.endpoints.all().empty())
        return Cause::no_port;
    // Our addresses and routes say nothing about those of another network namespace.
    if (request_.from_other_namespace && stands_in_for_kernel(request_.caller))
        return Cause::other_namespace;
    const bool is_name = request_.destination && request_.destination->is_name();
    if (request_.rails_only)
        return is_name ? list_rails() : Cause::none;

    const bool is_translated = is_name && !is_known_by_name();
    std::vector<Start> starts;
    if (is_translated && translate_name(starts) == Cause::pending)
        return Cause::pending;
    const Start usual = starts.empty() ? chooser_.choose(request_.destination) : starts.front();
    if (!usual.endpoint || !may_try_other_rails())
        return resolve_from(usual);

    if (starts.empty())
        starts = chooser_.on_each_port(usual);
    Cause cause = try_in_turn(std::span(starts).subspan(1), resolve_from(starts.front()));
    if (is_name && !is_translated && may_differ_by_rail(cause) && chooser_.picks_port())
        cause = try_addresses_of_listed_name(*usual.endpoint, cause);

    if (outcome_.endpoint != usual.endpoint->id || outcome_.ip_of_name != usual.ip_of_name)
        outcome_.omission = Cause::no_path;
    // Nothing will tell us when the name's usual address is back.
    if (outcome_.ip_of_name != usual.ip_of_name)
        outcome_.good_until = std::min(
            outcome_.good_until, parts_.context.now + parts_.context.policy.paths.failure_age);
    return cause;
}

// The kernel binds an rdma_cm program to the first port, where another port's path is of no use.
bool Resolution::may_try_other_rails() const
{
    const auto is_active = [](const auto& item) { return item.second.info().active; };
    return !stands_in_for_kernel(request_.caller) && !request_.may_be_old_shim &&
           std::ranges::count_if(parts_.ports, is_active) > 1;
}

// The hosts file has one GID for a name, which may be on another rail than the source. The name's
// IP addresses may stand in for it only if the file shows that they are the same host's.
Cause Resolution::try_addresses_of_listed_name(const Endpoint& endpoint, Cause cause)
{
    const Gid listed = outcome_.path.dgid;
    const auto found = ask_system_resolver();
    if (found.cause == Cause::pending)
        return Cause::pending;
    const auto has_listed_gid = [&](const Address& address) {
        const Host* host = parts_.addresses.host(address, endpoint.pkey);
        return host && host->gid == listed;
    };
    return std::ranges::any_of(found.value, has_listed_gid)
               ? try_in_turn(chooser_.for_addresses(found.value), cause)
               : cause;
}

// Goes on from a failure. The outcome stays that of the first, unless a later one says more.
Cause Resolution::try_in_turn(std::span<const Start> starts, Cause cause)
{
    for (const Start& start : starts) {
        if (!may_differ_by_rail(cause))
            break;
        if (!start.endpoint->active)
            continue;
        Outcome earlier = std::exchange(outcome_, {.good_until = outcome_.good_until});
        outcome_.trace = std::move(earlier.trace);
        if (const Cause next = resolve_from(start);
            next != Cause::no_path && next != Cause::no_partition) {
            cause = next;
            continue;
        }
        earlier.trace = std::move(outcome_.trace);
        outcome_ = std::move(earlier);
    }
    return cause;
}

Cause Resolution::resolve_from(const Start& start)
{
    attempt_ = start.number;
    outcome_.ip_of_name = start.ip_of_name;
    const auto& destination = start.ip_of_name ? start.ip_of_name : request_.destination;
    note("source", start.cause, [&]() -> std::string {
        if (const auto& source = request_.source ? request_.source : start.chosen_source)
            return to_string(*source) + (request_.source ? ", as asked" : ", chosen");
        return start.endpoint ? "no address; by port and partition" : "none fits";
    });
    if (!start.endpoint)
        return start.cause;
    const Endpoint& endpoint = *start.endpoint;
    Port& port = parts_.ports.at(endpoint.id.port);
    outcome_.endpoint = endpoint.id;
    if (port.is_suspended())
        return Cause::pending;
    outcome_.chosen_source = start.chosen_source;
    note("endpoint", Cause::none, [&] {
        return fmt::format("{}, P_Key {}, GID {}{}", port.info().name(), to_string(endpoint.pkey),
                           to_string(start.gid), endpoint.active ? "" : ", not active");
    });
    if (!endpoint.active)
        return Cause::port_down;
    if (!request_.gid_only && request_.caller != Caller::kernel)
        if (const Cause cause = check_omissions(port); cause != Cause::none)
            return cause;

    outcome_.path.dgid = request_.hint.dgid;
    bool is_own_address = false;
    if (destination)
        if (const Cause cause = find_gid(endpoint, *destination, is_own_address);
            cause != Cause::none)
            return cause;
    return request_.gid_only ? Cause::none : find_path(port, start, is_own_address);
}

// Whether the name needs no IP address: it is our own, in the hosts file, or a peer's.
bool Resolution::is_known_by_name() const
{
    const Address& name = request_.destination.value();
    const Endpoint* endpoint = chooser_.choose(name).endpoint;
    return !endpoint || parts_.addresses.listed(*endpoint, name) ||
           (parts_.addresses.is_peer_name({endpoint->id, name}) && !parts_.names.knows(name));
}

StageResult<std::vector<Address>> Resolution::ask_system_resolver()
{
    if (!parts_.context.policy.addresses.system_resolver)
        return {};
    const Address& name = request_.destination.value();
    auto found = parts_.names.find(name, options_);
    take(found, [&] { return name; });
    return found;
}

Cause Resolution::list_rails()
{
    const auto found = ask_system_resolver();
    if (found.cause == Cause::pending)
        return Cause::pending;
    outcome_.rails = rails_to(parts_, request_.destination.value(), found.value);
    return Cause::none;
}

// Finds the name's addresses that are on InfiniBand. If it has none, the name itself goes on to the
// multicast protocol.
Cause Resolution::translate_name(std::vector<Start>& starts)
{
    if (!parts_.context.policy.addresses.system_resolver)
        return Cause::none;
    const auto found = ask_system_resolver();
    starts = chooser_.for_addresses(found.value);
    note("name", found.cause, [&]() -> std::string {
        if (found.cause == Cause::pending)
            return "asking the system resolver";
        if (!starts.empty())
            return "the system resolver says " + to_string(starts[0].ip_of_name.value());
        return found.value.empty() ? "unknown to the system resolver"
                                   : to_string(found.value.front()) + " is not on InfiniBand";
    });
    return found.cause;
}

// An IP address belongs to one partition, but a GID belongs to every partition of its port.
bool Resolution::leaves_partition_open() const
{
    if (request_.destination || request_.source || request_.hint.pkey)
        return false;
    const std::vector<Endpoint>& endpoints = parts_.endpoints.all();
    return std::any_of(endpoints.begin(), endpoints.end(), [&](const Endpoint& other) {
        return other.active && other.id.partition != outcome_.endpoint.value().partition &&
               chooser_.fits_hint(other);
    });
}

// Refuses a caller that stands in for the kernel, if a field that it left out could matter.
Cause Resolution::check_omissions(Port& port)
{
    outcome_.omission = leaves_partition_open() ? Cause::several_partitions
                                                : port.qos_omission(outcome_.good_until);
    const bool names_the_rest = request_.caller == Caller::shim && request_.hint.service_id != 0 &&
                                outcome_.omission != Cause::several_partitions;
    return stands_in_for_kernel(request_.caller) && !names_the_rest ? outcome_.omission
                                                                    : Cause::none;
}

// If librdmacm gave the kernel a routed path, the kernel would not ask a resolver that knows the
// routers, such as ibarr.
bool Resolution::leaves_to_kernel(const Path& path)
{
    if (!path.is_routed())
        return false;
    outcome_.omission = Cause::routed;
    return stands_in_for_kernel(request_.caller);
}

Cause Resolution::find_gid(const Endpoint& endpoint, const Address& destination, bool& is_own)
{
    // QUERY_SA is about the path alone.
    LookupOptions options = options_;
    options.only_since = false;
    const StageResult<Gid> found = parts_.addresses.find(endpoint, destination, options);
    note("address", found.cause, [&]() -> std::string {
        if (found.cause == Cause::pending)
            return parts_.addresses.link_to(endpoint, destination) != 0
                       ? "not known; asking the neighbour table"
                       : "not known; asking peers by multicast";
        if (found.cause != Cause::none)
            return "no source knows it";
        return fmt::format("{}, from {}", to_string(found.value), to_string(found.origin));
    });
    if (const Cause cause = take(found,
                                 [&] {
                                     return AddressKey{endpoint.id, destination};
                                 });
        cause != Cause::none)
        return cause;
    if (request_.hint.dgid && request_.hint.dgid.guid != found.value.guid)
        return Cause::no_path;
    outcome_.path.dgid = found.value;
    is_own = found.origin == Origin::own;
    return Cause::none;
}

Cause Resolution::find_path(Port& port, const Start& start, bool is_own_address)
{
    const PortInfo& info = port.info();
    const auto pkey =
        request_.hint.pkey ? info.find_pkey(request_.hint.pkey) : start.endpoint->pkey;
    if (!pkey)
        return Cause::no_partition;

    PathQuery hint = request_.hint;
    hint.dgid = outcome_.path.dgid;
    const auto source = hint.sgid ? info.find_source(hint.sgid) : start.gid;
    if (!source)
        return Cause::no_source;
    hint.sgid = *source;
    const bool sa_chooses_partition =
        request_.any_partition || (!start.has_partition && info.has_several_partitions());
    hint.pkey = sa_chooses_partition ? Pkey{} : *pkey;
    // ib_acme verifies a path by sending it back. Our own loopback record has no selectors, which
    // would read as "greater than".
    if (hint.dgid == hint.sgid && hint.mtu == info.mtu && hint.rate == info.rate)
        hint.mtu = hint.rate = 0;
    port.normalise(hint, outcome_.good_until);
    const PathQuery& query = hint;
    if (leaves_to_kernel(query))
        return Cause::routed;

    if (is_own_address && request_.caller == Caller::acm && query.dgid == query.sgid &&
        query.pkey && query.is_plain() && info.mtu != 0 && info.rate != 0 && !info.needs_grh &&
        !options_.only_since &&
        parts_.context.policy.paths.loopback == PathPolicy::Loopback::local) {
        outcome_.path = loopback_path(info, query);
        note("path", Cause::none, [] { return "loopback, from the port itself"; });
        return Cause::none;
    }

    const StageResult<Path> found = port.paths().find(query, options_);
    // Only an ACM client fails while we take the SA for down. The others ask the SA themselves, so
    // they lose nothing if we learn late that it is back.
    if (found.cause != Cause::sa_down || request_.caller == Caller::acm)
        port.scheduler().probe_frequently();
    const PortMap& map = port.paths().map();
    const bool is_from_map = found.cause == Cause::none && found.origin == Origin::map;
    if (map.holder() && !is_from_map && !options_.only_since)
        note("map", Cause::none, [&] { return map.why_not(query); });
    note("path", found.cause, [&]() -> std::string {
        if (is_from_map)
            return fmt::format("{} from the fabric map, generation {}, {} old",
                               found.stale ? "stale answer" : "answer",
                               map.holder()->lease()->generation,
                               seconds(parts_.context.now - found.learned));
        if (found.cause == Cause::pending)
            return fmt::format("{}; asking the SA at LID {}",
                               options_.only_since ? "bypassing the cache" : "not cached",
                               raw(info.sm_lid));
        if (found.cause != Cause::none)
            return fmt::format("failed: {}", to_string(found.cause));
        if (found.learned >= options_.since)
            return found.origin == Origin::peer ? "the peer answered" : "the SA answered";
        return fmt::format("{} from {}, {} old", found.stale ? "stale answer" : "cached answer",
                           to_string(found.origin), seconds(parts_.context.now - found.learned));
    });
    if (found.cause == Cause::none) {
        if (leaves_to_kernel(found.value))
            return Cause::routed;
        outcome_.path = found.value;
        // The SA repeats the P_Key that it is asked with. We ask with the port's own, so that all
        // callers share one entry, but IPoIB's has the full member bit even on a limited member.
        if (request_.caller != Caller::acm && request_.hint.pkey)
            outcome_.path.pkey = request_.hint.pkey;
        else if (stands_in_for_kernel(request_.caller))
            outcome_.path.pkey = found.value.pkey.as_full_member();
        outcome_.stale = found.stale;
        outcome_.age = parts_.context.now - found.learned;
    }
    return take(found, [&] { return PathWait{port.id(), query}; });
}

} // namespace ibr
