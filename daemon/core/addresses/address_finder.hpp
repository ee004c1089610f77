// SPDX-License-Identifier: MIT
// Turns a name or an IP address into a GID.
#pragma once

#include "addresses/address_cache.hpp"
#include "addresses/route_cache.hpp"

namespace ibr {

// The sources, in order of authority, are our own addresses, the hosts file, the kernel's neighbour
// table, and what peers say over multicast.
class AddressFinder {
public:
    AddressFinder(Context& context, const Ports& ports, const Endpoints& endpoints,
                  RouteCache& routes)
        : context_(context), ports_(ports), endpoints_(endpoints), routes_(routes), cache_(context)
    {
    }

    // The hosts must be sorted by address. Returns whether they differ from the last ones.
    bool set_hosts(std::vector<Host> hosts);
    // The hosts file's line for the address in this partition. A zero P_Key matches any partition.
    [[nodiscard]] const Host* host(const Address& address, Pkey pkey) const;
    // The GID, if the address is one of our own or is in the hosts file.
    [[nodiscard]] std::optional<StageResult<Gid>> listed(const Endpoint& endpoint,
                                                         const Address& address) const;
    // The interface on which the address is a neighbour, or 0.
    int link_to(const Endpoint& endpoint, const Address& address);
    // Whether a peer has answered for a name that the system resolver did not know. This turns
    // false when the answer is due for a refresh, so that each refresh asks the resolver first.
    bool is_peer_name(const AddressKey& key);

    // The GID from any source, however old it is. This starts no lookup.
    [[nodiscard]] std::optional<Gid> known(const Endpoint& endpoint, const Address& address) const;

    StageResult<Gid> find(const Endpoint& endpoint, const Address& address,
                          const LookupOptions& options);
    void leave(const AddressKey& key, RequestId waiter);

    // Without a GID, the kernel has dropped the entry or has failed to resolve it.
    void on_neighbour(const AddressKey& key, std::optional<Gid> gid, Time confirmed);
    // A peer has answered one of our questions. Returns false if there is no such question.
    bool on_peer_answer(EndpointId endpoint, uint64_t tid, const Gid& gid);
    // A peer has named itself in a question of its own.
    void on_overheard(const Endpoint& endpoint, const Address& address, const Gid& gid);
    void restore(const AddressKey& key, const Gid& gid, Time learned);

    void step();
    [[nodiscard]] Time next_deadline() const
    {
        return rounds_.empty() ? Time::max() : rounds_.begin()->first;
    }

    AddressCache& cache() { return cache_; }
    [[nodiscard]] const AddressCache& cache() const { return cache_; }
    [[nodiscard]] size_t host_count() const { return hosts_.size(); }

private:
    AddressCache::Lookup* start(const Endpoint& endpoint, const Address& address, Owner owner);
    [[nodiscard]] bool may_begin(Owner owner) const;
    [[nodiscard]] const Endpoint* also_asked_from(const AddressKey& key) const;
    void run_round(const AddressKey& key, AddressWork& work);
    void ask_peers(const Endpoint& endpoint, const Address& address, uint64_t tid);
    void remember(const AddressKey& key, const Gid& gid, Origin origin, Time learned);
    void fail(const AddressKey& key);
    void finish(const AddressKey& key);

    Context& context_;
    const Ports& ports_;
    const Endpoints& endpoints_;
    RouteCache& routes_;

    std::vector<Host> hosts_;
    AddressCache cache_;
    FairQueue<AddressKey> queue_;
    std::map<uint64_t, AddressKey> running_; // by transaction ID
    std::multiset<Owner> running_for_;
    std::set<std::pair<Time, uint64_t>> rounds_; // when each running lookup asks next
};

} // namespace ibr
