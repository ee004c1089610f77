// SPDX-License-Identifier: MIT
#pragma once

#include "kernel_routes.hpp"
#include "resolver.hpp"

namespace ibr {

// A copy of the kernel's neighbour entries for IPoIB, whose hardware addresses hold the GIDs.
class Neighbours {
public:
    Neighbours(Resolver& resolver, KernelRoutes& routes) : resolver_(resolver), routes_(routes) {}

    void update(const route::Neighbour& neighbour);
    // Whatever is not in the list has gone.
    void replace(const std::vector<route::Neighbour>& neighbours);
    void solicit(const Solicitation& wanted);

private:
    using Key = std::pair<int, Address>;

    struct Entry {
        Gid gid;
        uint32_t queue_pair = 0;
        std::optional<Time> last_confirmed; // nothing while the kernel vouches for it
    };

    void report_change(const Key& key, const route::Neighbour& neighbour);
    void report(const Key& key, const Entry& entry);

    Resolver& resolver_;
    KernelRoutes& routes_;
    std::map<Key, Entry> entries_;
    std::map<Key, std::optional<Gid>> failed_; // with the GID that each last had
};

} // namespace ibr
