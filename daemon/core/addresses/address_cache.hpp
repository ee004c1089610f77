// SPDX-License-Identifier: MIT
// The GIDs that neighbours and peers have given for addresses, indexed by GUID.
#pragma once

#include "cache.hpp"
#include "fair_queue.hpp"

namespace ibr {

struct AddressKey {
    EndpointId endpoint;
    Address address;

    bool operator==(const AddressKey&) const = default;
    std::strong_ordering operator<=>(const AddressKey&) const = default;
};

// The state of one lookup.
struct AddressWork {
    std::optional<FairQueue<AddressKey>::Position> position; // empty once the lookup has begun
    Owner owner{};
    int interface = 0; // on which the address is a neighbour, or 0
    uint64_t tid = 0;
    unsigned round = 0;
    Time due;
};

class AddressCache : public Cache<AddressKey, Gid, AddressWork> {
public:
    using Cache::Cache;

    // Erases the addresses that lead from that local port to these remote ones. Returns how many.
    size_t erase_ports(PortId from, const std::set<Guid>& ports)
    {
        std::vector<AddressKey> invalid;
        for (const Guid port : ports)
            for (const Item* item : index().candidates(raw(port)))
                if (item->first.endpoint.port == from && item->second.value.guid == port)
                    invalid.push_back(item->first);
        for (const AddressKey& key : invalid)
            erase(key);
        return invalid.size();
    }

private:
    void invalidate(const Item& item, Invalidations& out) const override
    {
        out.add(item.first.address);
    }
    void invalidate_all(Invalidations& out) const override { out.everything = true; }
    [[nodiscard]] uint64_t index_key(const Item& item) const override
    {
        return raw(item.second.value.guid);
    }
};

} // namespace ibr
