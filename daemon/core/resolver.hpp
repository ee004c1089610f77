// SPDX-License-Identifier: MIT
#pragma once

#include "addresses/peer_listener.hpp"
#include "requests/pending_requests.hpp"

namespace ibr {

// The whole core. Requests, news and the time go in; replies and queries collect in the outbox.
//
// A turn is: set_time(), any inputs, step(), then empty the outbox. The next turn is due by
// next_deadline().
class Resolver {
public:
    Resolver(const Policy& policy, Routes& routes, Time now, uint64_t seed);
    Resolver(const Resolver&) = delete;
    Resolver& operator=(const Resolver&) = delete;
    ~Resolver() = default;

    void set_time(Time now) { context_.now = now; }
    void set_wall_clock_lead(Duration lead) { context_.wall_clock_lead = lead; }
    void step();
    Outbox& outbox() { return context_.out; }
    [[nodiscard]] Time next_deadline() const;

    std::variant<Outcome, RequestId> submit(const Request& request)
    {
        return requests_.submit(request);
    }
    void cancel(RequestId id) { requests_.cancel(id); }

    // For a request that a front end could not even decode.
    void count_malformed();
    // For one that it answered by repeating an outcome that was still good.
    void count_repeat(EndpointId endpoint);

    // Settings.
    void configure(const Policy& policy, std::vector<EndpointSetting> endpoints,
                   std::string host_name);
    void set_hosts(std::vector<Host> hosts) { addresses_.set_hosts(std::move(hosts)); }
    void seed_paths(const RouteSeed& seed, Duration age);

    // News of the fabric. An event voids the port's paths, even if it turns out to look the same as
    // before. Its requests then wait for the next update_port().
    void on_port_event(PortId id);
    void update_port(PortId id, PortInfo info);
    void remove_port(PortId id);
    void on_sa_reply(PortId id, sa::Reply reply);
    void on_notices(PortId id, const std::set<Guid>& ports);
    void on_peer_datagram(EndpointId endpoint, const PeerSender& sender, ByteView payload)
    {
        peers_.on_datagram(endpoint, sender, payload);
    }

    // News of the IP stack.
    void set_interfaces(std::vector<Interface> interfaces);
    void on_routes_changed() { ++context_.revision; }
    void on_neighbour(int interface, const Address& address, std::optional<Gid> gid,
                      Time confirmed);
    // The kernel's entry for the address has failed, come back, or now has another hardware
    // address. The GIDs are those that it had and has, where known.
    void on_neighbour_changed(int interface, const Address& address, std::vector<Gid> gids);
    void on_name(const Address& name, std::optional<std::vector<Address>> addresses);

    // Drops what is cached about one port, one destination, both, or everything.
    using Destination = std::variant<std::monostate, Address, Gid, Lid>;
    struct Flushed {
        size_t paths = 0;
        size_t addresses = 0;
    };
    Flushed flush(std::optional<PortId> only, const Destination& destination);
    // The remote ports that a destination stands for, as far as is known without asking.
    [[nodiscard]] std::set<Guid> ports_named(const Port& port,
                                             const Destination& destination) const;

    // Asks each SA that has been quiet for a sign of life; Port::session() tells when it is in.
    void check_sa();
    // Withdraws the subscriptions.
    void close();
    [[nodiscard]] bool is_closed() const;

    [[nodiscard]] std::vector<Snapshot::Port> save() const;
    // Returns the number of paths taken, or nothing if no port has that identity now.
    std::optional<size_t> restore(const Snapshot::Port& saved);

    [[nodiscard]] Time now() const { return context_.now; }
    [[nodiscard]] uint64_t revision() const { return context_.revision; }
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

    Context context_;
    LocalNames local_names_;
    Ports ports_;
    Endpoints endpoints_;
    NameFinder names_;
    AddressFinder addresses_;
    PeerListener peers_;
    PendingRequests requests_;
    bool has_warned_of_notices_ = false;
};

} // namespace ibr
