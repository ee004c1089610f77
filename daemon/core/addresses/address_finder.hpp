// SPDX-License-Identifier: MIT
#pragma once

#include "addresses/endpoints.hpp"

namespace ibr {

struct AddressKey {
    EndpointId endpoint;
    Address address;

    bool operator==(const AddressKey&) const = default;
    std::strong_ordering operator<=>(const AddressKey&) const = default;
};

// Turns a name or an IP address into a GID. In order of authority: our own addresses, the hosts
// file, the kernel's neighbour table, and what peers say over multicast.
class AddressFinder {
public:
    struct Work {
        std::optional<FairQueue<AddressKey>::Position> position; // nothing once it has begun
        Owner owner{};
        int interface = 0; // 0: not a neighbour
        uint64_t tid = 0;
        unsigned round = 0;
        Time due;
    };
    using AddressCache = Cache<AddressKey, Gid, Work>;

    AddressFinder(Context& context, const Ports& ports, const Endpoints& endpoints, Routes& routes)
        : context_(context), ports_(ports), endpoints_(endpoints), routes_(routes), cache_(context)
    {
    }

    void set_hosts(std::vector<Host> hosts);
    // In this partition if it is listed there; with a zero P_Key, in whichever it is listed.
    [[nodiscard]] const Host* host(const Address& address, Pkey pkey) const;
    // Among our own addresses or in the hosts file.
    [[nodiscard]] std::optional<StageResult<Gid>> listed(const Endpoint& endpoint,
                                                         const Address& address) const;
    // The interface on which the address is a neighbour, or 0.
    int link_to(const Endpoint& endpoint, const Address& address);
    // Whether a peer has answered for the name, which was asked only after the resolver failed.
    // It ends when the answer is due for renewal, so that the resolver is asked first each time.
    bool is_peer_name(const AddressKey& key);

    // What we have on record, however old.
    [[nodiscard]] std::optional<Gid> known(const Endpoint& endpoint, const Address& address) const;

    StageResult<Gid> find(const Endpoint& endpoint, const Address& address,
                          const LookupOptions& options);
    void leave(const AddressKey& key, RequestId waiter);

    // No GID: the kernel has dropped the entry, or failed to resolve it.
    void on_neighbour(const AddressKey& key, std::optional<Gid> gid, Time confirmed);
    // A peer has answered one of our questions. False if there is no such question.
    bool on_peer_answer(EndpointId endpoint, uint64_t tid, const Gid& gid);
    // A peer has named itself in a question of its own.
    void on_overheard(const Endpoint& endpoint, const Address& address, const Gid& gid);
    void restore(const AddressKey& key, const Gid& gid, Time learned);

    // The predicate takes an AddressKey, a Gid and an Origin. Returns the number dropped.
    template <typename Predicate>
    size_t forget(Predicate predicate)
    {
        cache_.erase_failures([](const AddressKey&) { return true; });
        const size_t dropped =
            cache_.erase_answers([&](const AddressKey& key, const AddressCache::Entry& entry) {
                return predicate(key, entry.value, entry.origin);
            });
        context_.revision += dropped;
        return dropped;
    }

    void step();
    [[nodiscard]] Time next_deadline() const;

    [[nodiscard]] const AddressCache& cache() const { return cache_; }
    [[nodiscard]] size_t host_count() const { return hosts_.size(); }

private:
    AddressCache::Lookup* start(const Endpoint& endpoint, const Address& address, Owner owner);
    [[nodiscard]] bool may_begin(Owner owner) const;
    [[nodiscard]] const Endpoint* also_asked_from(const AddressKey& key) const;
    void run_round(const AddressKey& key, Work& work);
    void ask_peers(const Endpoint& endpoint, const Address& address, uint64_t tid);
    void remember(const AddressKey& key, const Gid& gid, Origin origin, Time learned);
    void fail(const AddressKey& key);
    void finish(const AddressKey& key);

    Context& context_;
    const Ports& ports_;
    const Endpoints& endpoints_;
    Routes& routes_;

    std::vector<Host> hosts_;
    AddressCache cache_;
    FairQueue<AddressKey> queue_;
    std::map<uint64_t, AddressKey> running_; // by transaction ID
    std::multiset<Owner> running_for_;
    std::set<std::pair<Time, uint64_t>> rounds_;
};

} // namespace ibr
