// SPDX-License-Identifier: MIT
// Passes each input to the parts of the core that it concerns, and runs them in each step.
#include "resolver.hpp"

#include <utility>

namespace ibr {

Resolver::Resolver(const Policy& policy, RoutingTable& routing_table, Time now, uint64_t seed,
                   size_t entries_per_turn)
    : context_{.policy = policy,
               .now = now,
               .random = std::mt19937_64(seed),
               .budget = TurnBudget(entries_per_turn)},
      routes_(routing_table, endpoints_), names_(context_),
      addresses_(context_, ports_, endpoints_, routes_),
      peers_(context_, ports_, endpoints_, addresses_),
      requests_({context_, ports_, endpoints_, routes_, names_, addresses_})
{
}

void Resolver::step()
{
    for (auto& [id, port] : ports_) {
        port.expire();
        take_results(port);
    }
    names_.expire();
    addresses_.step();

    requests_.step();
    requests_.refuse_too_late();

    names_.dispatch();
    addresses_.step();
    for (auto& [id, port] : ports_)
        port.dispatch();
    context_.budget.free_discarded();
}

// Requests are resumed after each result, before the next can evict what they waited for.
void Resolver::take_results(Port& port)
{
    while (port.take_result())
        requests_.resume_woken();
}

Invalidations Resolver::take_invalidations()
{
    Invalidations taken = std::exchange(context_.out.invalidations, {});
    for (Reply& reply : context_.out.replies)
        if (taken.cover(reply.request, reply.outcome))
            reply.outcome.good_until = {};
    return taken;
}

Time Resolver::next_deadline() const
{
    if (context_.budget.has_discarded())
        return context_.now;
    Time next =
        std::min({requests_.next_deadline(), names_.next_deadline(), addresses_.next_deadline()});
    for (const auto& [id, port] : ports_)
        next = std::min(next, port.next_deadline());
    return next;
}

bool Resolver::has_unfinished_work() const
{
    return context_.budget.has_discarded() ||
           std::ranges::any_of(ports_, [](const auto& item) { return item.second.is_importing(); });
}

// Whatever removes addresses may also have made an unknown one known, so the failures go too.
template <typename Predicate>
size_t Resolver::erase_addresses(Predicate predicate)
{
    addresses_.cache().clear_failures();
    return addresses_.cache().erase_if(
        [&](const AddressKey& key, const AddressCache::Entry& entry) {
            return predicate(key, entry.origin);
        });
}

void Resolver::count_malformed()
{
    ++context_.stats.malformed_requests;
    context_.stats.count(std::nullopt, acm::Counter::resolve);
    context_.stats.count(std::nullopt, acm::Counter::error);
}

void Resolver::configure(const Policy& policy, std::vector<EndpointSetting> endpoints,
                         std::string host_name)
{
    const Policy old = std::exchange(context_.policy, policy);
    local_names_.settings = std::move(endpoints);
    local_names_.host_name = std::move(host_name);
    if (policy != old) {
        context_.out.invalidations.everything = true;
        erase_addresses([&](const AddressKey&, Origin origin) {
            return !(origin == Origin::neighbour ? policy.addresses.neighbours
                                                 : policy.multicast.enabled);
        });
    }
    if (policy.sa.notices && !std::exchange(has_warned_of_notices_, true))
        context_.out.events.push_back(
            {LogLevel::warning, "",
             "sa.notices is on: OpenSM crashes if about 45 subscribed ports are lost at once, "
             "unless it runs with OSM_UMAD_MAX_PENDING=100000 or more in its environment"});
    if (policy.paths.source != old.paths.source)
        for (auto& [id, port] : ports_)
            port.paths().reset();
    rebuild_endpoints();
}

void Resolver::set_hosts(std::vector<Host> hosts)
{
    if (addresses_.set_hosts(std::move(hosts)))
        context_.out.invalidations.everything = true;
}

void Resolver::seed_paths(const RouteSeed& seed, Duration age)
{
    for (auto& [id, port] : ports_)
        if (port.info().gid().guid == seed.port)
            port.import_route_file(seed, context_.now - age);
}

void Resolver::offer_map(Guid local_port, const MapOffer& offer)
{
    for (auto& [id, port] : ports_)
        if (port.info().gid().guid == local_port)
            port.offer_map(offer);
}

void Resolver::turn_map_off()
{
    for (auto& [id, port] : ports_)
        port.paths().map().turn_off();
}

void Resolver::rebuild_endpoints()
{
    const Endpoints old = std::exchange(endpoints_, Endpoints(ports_, local_names_));
    if (endpoints_ != old) {
        // The endpoints decide which port and source a request gets, and which routes are of use.
        routes_.invalidate_everything(context_.out.invalidations);
        requests_.wake_all();
        // A neighbour belongs to its interface, which may have gone or moved to another port.
        erase_addresses([&](const AddressKey& key, Origin origin) {
            const Endpoint* before = old.find(key.endpoint);
            const Endpoint* after = endpoints_.find(key.endpoint);
            return !before || !after ||
                   (origin == Origin::neighbour && before->interfaces != after->interfaces);
        });
        std::erase_if(context_.stats.by_endpoint,
                      [&](const auto& item) { return !ports_.contains(item.first.port); });
    }

    for (auto& [id, port] : ports_) {
        std::vector<Pkey> with_addresses;
        for (const Endpoint& endpoint : endpoints_.all())
            if (endpoint.id.port == id && !endpoint.addresses.empty())
                with_addresses.push_back(endpoint.pkey);
        port.session().plan(with_addresses);
    }
}

void Resolver::on_port_event(PortId id)
{
    Port& port = ports_.at(id);
    port.suspend();
    restart_port(port);
}

void Resolver::update_port(PortId id, PortInfo info)
{
    const auto known = ports_.find(id);
    if (known == ports_.end()) {
        ports_.try_emplace(id, context_, id, std::move(info));
        rebuild_endpoints();
        return;
    }
    Port& port = known->second;
    if (port.is_suspended())
        requests_.wake_all();
    if (port.update(std::move(info)))
        restart_port(port);
}

void Resolver::restart_port(Port& port)
{
    // The cable may lead to another fabric now. The kernel sees to its own neighbours.
    erase_addresses([&](const AddressKey& key, Origin origin) {
        return key.endpoint.port == port.id() && origin != Origin::neighbour;
    });
    rebuild_endpoints();
    port.session().restart();
}

void Resolver::remove_port(PortId id)
{
    const auto node = ports_.extract(id);
    if (!node)
        return;
    context_.out.events.push_back({LogLevel::info, node.mapped().info().name(), "removed"});
    node.mapped().paths().cache().drop_everything();
    context_.out.memberships_changed = context_.out.ports_changed = true;
    requests_.wake_all();
    rebuild_endpoints();
}

void Resolver::on_sa_reply(PortId id, sa::Reply reply)
{
    if (const auto port = ports_.find(id); port != ports_.end()) {
        port->second.on_reply(std::move(reply));
        take_results(port->second);
        requests_.reconsider(port->second);
        requests_.step();
    }
}

void Resolver::on_notices(PortId id, const std::set<Guid>& ports)
{
    const auto port = ports_.find(id);
    if (port == ports_.end() || ports.empty())
        return;
    port->second.on_notices(ports);
    // The address of a port that has gone may pass to another.
    addresses_.cache().erase_ports(id, ports);
    addresses_.cache().clear_failures();
}

void Resolver::set_interfaces(std::vector<Interface> interfaces)
{
    local_names_.interfaces = std::move(interfaces);
    rebuild_endpoints();
}

void Resolver::on_route_changed(const route::Route& changed)
{
    routes_.on_route_changed(changed, context_.out.invalidations);
}

void Resolver::on_interfaces_changed(const std::set<int>& interfaces)
{
    routes_.on_interfaces_changed(interfaces, context_.out.invalidations);
}

void Resolver::on_neighbour(int interface, const Address& address, std::optional<Gid> gid,
                            Time confirmed)
{
    if (const Endpoint* endpoint = endpoints_.of_interface(interface))
        addresses_.on_neighbour({endpoint->id, address}, gid, confirmed);
}

void Resolver::on_neighbour_changed(int interface, const Address& address, std::vector<Gid> gids)
{
    const Endpoint* endpoint = endpoints_.of_interface(interface);
    if (!endpoint)
        return;
    if (const auto known = addresses_.known(*endpoint, address))
        gids.push_back(*known);
    for (const Gid& gid : gids)
        ports_.at(endpoint->id.port)
            .paths()
            .invalidate_port(gid, "its IPoIB neighbour entry failed or changed");
}

void Resolver::on_name(const Address& name, std::optional<std::vector<Address>> addresses)
{
    // The resolver may answer so late that a peer's answer for the name has been given out.
    if (addresses && !addresses->empty() && !names_.knows(name))
        for (const Endpoint& endpoint : endpoints_.all())
            if (addresses_.known(endpoint, name))
                context_.out.invalidations.add(name);
    names_.on_result(name, std::move(addresses));
}

std::set<Guid> Resolver::ports_named(const Port& port, const Destination& destination) const
{
    std::set<Guid> guids;
    if (const auto* gid = std::get_if<Gid>(&destination))
        guids.insert(gid->guid);
    if (const auto* lid = std::get_if<Lid>(&destination))
        guids = port.paths().ports_at(*lid);
    if (const auto* named = std::get_if<Address>(&destination)) {
        std::vector<Address> candidates = names_.cached(*named);
        candidates.push_back(*named);
        for (const Address& address : candidates)
            for (const Endpoint& endpoint : endpoints_.all())
                if (const auto gid = addresses_.known(endpoint, address))
                    guids.insert(gid->guid);
    }
    return guids;
}

Resolver::Flushed Resolver::flush(std::optional<PortId> only, const Destination& destination)
{
    if (std::holds_alternative<std::monostate>(destination))
        return flush_everything(only);

    // Find every port first, because an address that is erased no longer leads to its GID.
    std::map<PortId, std::set<Guid>> targets;
    for (const auto& [id, port] : ports_)
        if (!only || only == id)
            targets[id] = ports_named(port, destination);

    Flushed flushed;
    for (const auto& [id, guids] : targets) {
        flushed.paths += ports_.at(id).paths().invalidate_ports(guids);
        flushed.addresses += addresses_.cache().erase_ports(id, guids);
    }
    addresses_.cache().clear_failures();
    if (const auto* name = std::get_if<Address>(&destination))
        names_.invalidate(*name);
    return flushed;
}

Resolver::Flushed Resolver::flush_everything(std::optional<PortId> only)
{
    Flushed flushed;
    for (auto& [id, port] : ports_)
        if (!only || only == id)
            flushed.paths += port.paths().reset();
    if (only) {
        flushed.addresses = erase_addresses(
            [&](const AddressKey& key, Origin) { return key.endpoint.port == only; });
    } else {
        flushed.addresses = addresses_.cache().clear();
        names_.invalidate_everything();
    }
    return flushed;
}

void Resolver::check_sa()
{
    for (auto& [id, port] : ports_)
        port.session().check();
}

ThirdPartyQueries* Resolver::third_party_queries(PortId id)
{
    const auto port = ports_.find(id);
    return port == ports_.end() ? nullptr : &port->second.third_party();
}

void Resolver::close()
{
    for (auto& [id, port] : ports_)
        port.session().close();
}

bool Resolver::is_closed() const
{
    return std::all_of(ports_.begin(), ports_.end(),
                       [](const auto& item) { return item.second.session().is_closed(); });
}

std::vector<Snapshot::Port> Resolver::save() const
{
    std::vector<Snapshot::Port> saved;
    for (const auto& [id, port] : ports_) {
        if (!port.info().active)
            continue;
        saved.push_back({port.info().identity(), port.saved_paths()});
        for (const auto& [key, entry] : addresses_.cache().answers())
            if (key.endpoint.port == id && entry.origin == Origin::peer)
                saved.back().addresses.push_back({Pkey{key.endpoint.partition}, key.address,
                                                  entry.value, entry.learned.time_since_epoch()});
    }
    return saved;
}

std::optional<size_t> Resolver::restore(const Snapshot::Port& saved)
{
    for (auto& [id, port] : ports_) {
        if (!port.info().active || port.info().identity() != saved.identity)
            continue;
        for (const Snapshot::PeerAddress& entry : saved.addresses)
            addresses_.restore({{id, entry.pkey.partition()}, entry.address}, entry.gid,
                               Time{entry.learned});
        return port.restore(saved.paths);
    }
    return std::nullopt;
}

std::optional<PortId> Resolver::find_port(std::string_view device, uint8_t number) const
{
    for (const auto& [id, port] : ports_)
        if (port.info().device == device && port.info().number == number)
            return id;
    return std::nullopt;
}

std::vector<Membership> Resolver::memberships() const
{
    std::vector<Membership> memberships;
    for (const Endpoint& endpoint : endpoints_.all()) {
        const auto groups = ports_.at(endpoint.id.port).session().groups(endpoint.pkey);
        if (!groups.empty())
            memberships.push_back({endpoint.id, groups.front()});
    }
    return memberships;
}

} // namespace ibr
