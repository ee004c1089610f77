// SPDX-License-Identifier: MIT
// The core's one entry point. Requests, events and the time go in, and work collects in the outbox.
#pragma once

#include "addresses/peer_listener.hpp"
#include "requests/pending_requests.hpp"

namespace ibr {

// The core makes every decision, and has no descriptor, clock or logger. It calls nothing outside
// itself but the RoutingTable.
//
// A turn is start_turn(), any inputs, step(), and then emptying the outbox. The next turn is due by
// next_deadline().
class Resolver {
public:
    Resolver(const Policy& policy, RoutingTable& routing_table, Time now, uint64_t seed,
             size_t entries_per_turn = limits::entries_per_turn);
    Resolver(const Resolver&) = delete;
    Resolver& operator=(const Resolver&) = delete;
    ~Resolver() = default;

    void start_turn(Time now)
    {
        context_.now = now;
        context_.budget.start_turn();
    }
    void set_wall_clock_lead(Duration lead) { context_.wall_clock_lead = lead; }
    void step();
    Outbox& outbox() { return context_.out; }
    // Takes the invalidations out of the outbox. A reply that is still in there may be older than
    // one of them. If that one covers it, the reply is marked as not to be shared.
    Invalidations take_invalidations();
    [[nodiscard]] Time next_deadline() const;
    // Whether work on a whole cache has been left for the next turn.
    [[nodiscard]] bool has_unfinished_work() const;

    std::variant<Outcome, RequestId> submit(const Request& request)
    {
        return requests_.submit(request);
    }
    void cancel(RequestId id) { requests_.cancel(id); }

    // Only a front end knows who asked, and whether it passed the answer on.
    Savings& savings() { return context_.stats.savings; }
    // For a request that a front end could not even decode.
    void count_malformed();
    // For one that was answered from the shared table.
    void count_outcome(const Request& request, const Outcome& outcome)
    {
        requests_.count(request, outcome);
    }

    // Settings.
    void configure(const Policy& policy, std::vector<EndpointSetting> endpoints,
                   std::string host_name);
    void set_hosts(std::vector<Host> hosts);
    void seed_paths(const RouteSeed& seed, Duration age);

    // The fabric map. A port's first offer turns it on there. Set the wall clock's lead before
    // each.
    void offer_map(Guid local_port, const MapOffer& offer);
    void turn_map_off();

    // Events on the fabric. A port event invalidates the port's paths, even if the port turns out
    // to look the same as before. Its requests then wait for the next update_port().
    void on_port_event(PortId id);
    void update_port(PortId id, PortInfo info);
    void remove_port(PortId id);
    void on_sa_reply(PortId id, sa::Reply reply);
    void on_notices(PortId id, const std::set<Guid>& ports);
    void on_peer_datagram(EndpointId endpoint, const PeerSender& sender, ByteView payload)
    {
        peers_.on_datagram(endpoint, sender, payload);
    }

    // Events in the IP stack.
    void set_interfaces(std::vector<Interface> interfaces);
    void on_route_changed(const route::Route& changed);
    void on_interfaces_changed(const std::set<int>& interfaces);
    void on_route_events_lost() { routes_.invalidate_everything(context_.out.invalidations); }
    void on_neighbour(int interface, const Address& address, std::optional<Gid> gid,
                      Time confirmed);
    // The kernel's entry for the address has failed, come back, or now has another hardware
    // address. The GIDs are those that it had and has, where known.
    void on_neighbour_changed(int interface, const Address& address, std::vector<Gid> gids);
    void on_name(const Address& name, std::optional<std::vector<Address>> addresses);

    // Drops what is cached. A local port, a destination or both narrow that down.
    using Destination = std::variant<std::monostate, Address, Gid, Lid>;
    struct Flushed {
        size_t paths = 0;
        size_t addresses = 0;
    };
    Flushed flush(std::optional<PortId> only, const Destination& destination);
    // The remote ports that a destination stands for, as far as is known without asking.
    [[nodiscard]] std::set<Guid> ports_named(const Port& port,
                                             const Destination& destination) const;

    // Sends a query to each SA that has not answered lately. SaSession::is_checking() is true until
    // the answer is in.
    void check_sa();
    // Null if the port has gone.
    ThirdPartyQueries* third_party_queries(PortId id);
    // Withdraws the subscriptions.
    void close();
    [[nodiscard]] bool is_closed() const;

    [[nodiscard]] std::vector<Snapshot::Port> save() const;
    // Returns the number of paths taken, or nothing if no port has that identity now.
    std::optional<size_t> restore(const Snapshot::Port& saved);

    [[nodiscard]] Time now() const { return context_.now; }
    [[nodiscard]] const Policy& policy() const { return context_.policy; }
    [[nodiscard]] const Stats& stats() const { return context_.stats; }
    [[nodiscard]] const Ports& ports() const { return ports_; }
    [[nodiscard]] const Endpoints& endpoints() const { return endpoints_; }
    [[nodiscard]] const AddressFinder& addresses() const { return addresses_; }
    [[nodiscard]] const PendingRequests& requests() const { return requests_; }
    [[nodiscard]] std::optional<PortId> find_port(std::string_view device, uint8_t number) const;
    [[nodiscard]] std::vector<Membership> memberships() const;

private:
    void rebuild_endpoints();
    void restart_port(Port& port);
    void take_results(Port& port);
    Flushed flush_everything(std::optional<PortId> only);
    template <typename Predicate>
    size_t erase_addresses(Predicate predicate);

    Context context_;
    LocalNames local_names_;
    Ports ports_;
    Endpoints endpoints_;
    RouteCache routes_;
    NameFinder names_;
    AddressFinder addresses_;
    PeerListener peers_;
    PendingRequests requests_;
    bool has_warned_of_notices_ = false;
};

} // namespace ibr
