// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"
#include "neighbours.hpp"

namespace ibr {

// Follows the IP stack through rtnetlink: IPoIB interfaces, their addresses and neighbours, and
// the fact that routes have changed.
class IpMonitor {
public:
    IpMonitor(EventLoop& loop, Resolver& resolver, KernelRoutes& routes);

    void solicit(const Solicitation& wanted) { neighbours_.solicit(wanted); }

private:
    struct Link {
        route::Link link;
        std::vector<std::pair<Address, uint8_t>> addresses; // one may be there with two prefixes
    };

    void read_events();
    void read_everything();
    // True if the link is a new one of IPoIB.
    bool apply(const route::Link& link);
    void apply(const route::LocalAddress& address);
    void filter_neighbour_events();
    void report_interfaces();

    Resolver& resolver_;
    KernelRoutes& routes_;
    Neighbours neighbours_;
    std::map<int, Link> links_;
    std::vector<Interface> reported_;
    NetlinkSocket events_;
    Watch watch_;
    Timer retry_;
};

} // namespace ibr
