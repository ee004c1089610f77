// SPDX-License-Identifier: MIT
// A copy of the kernel's neighbour entries for IPoIB, whose hardware addresses hold the GIDs.
#pragma once

#include "background.hpp"
#include "kernel_routes.hpp"
#include "resolver.hpp"

namespace ibr {

class Neighbours {
public:
    using Key = NeighbourKey;

    Neighbours(Background& background, Resolver& resolver)
        : background_(background), resolver_(resolver)
    {
    }

    void update(const route::Neighbour& neighbour);
    // Takes the kernel's whole table. An entry that is not in it has gone.
    void replace(const std::map<Key, route::Neighbour>& neighbours);
    // Reports the entry to the core, and makes the kernel find or confirm it if need be.
    void solicit(const Solicitation& wanted);

private:
    struct Entry {
        Gid gid;
        uint32_t queue_pair = 0;
        std::optional<Time> last_confirmed; // empty while the kernel counts it as reachable
    };

    void report_change(const Key& key, const route::Neighbour& neighbour);
    void report(const Key& key, const Entry& entry);
    void start_probing();

    Background& background_;
    Resolver& resolver_;
    std::map<Key, Entry> entries_;
    std::map<Key, std::optional<Gid>> failed_; // with the GID that each last had
    std::set<Key> to_probe_;
    bool is_probing_ = false;
};

} // namespace ibr
