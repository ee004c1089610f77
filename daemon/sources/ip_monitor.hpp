// SPDX-License-Identifier: MIT
// Follows the IP stack through rtnetlink, and tells the core of interfaces, neighbours and routes.
#pragma once

#include "neighbours.hpp"

namespace ibr {

// Events keep the state up to date. A dump is needed at the start, for a new IPoIB link, and after
// events were lost. If a dump fails, the old state stays until another succeeds.
class IpMonitor {
public:
    using Dump = std::function<std::optional<NetworkState>()>;

    // The first dump is made before this returns. All later ones run in the background.
    IpMonitor(EventLoop& loop, Background& background, Resolver& resolver,
              Dump dump = dump_network);

    void solicit(const Solicitation& wanted) { neighbours_.solicit(wanted); }
    void request_dump();

private:
    void read_events();
    void apply_event(const route::Message& message, std::set<int>& changed_interfaces);
    void start_dump();
    void finish_dump(std::optional<NetworkState> state);
    void filter_neighbour_events();
    void report_interfaces();

    Background& background_;
    Resolver& resolver_;
    Dump dump_;
    IpoibLinks links_;
    Neighbours neighbours_;
    std::vector<Interface> reported_;
    std::optional<std::vector<int>> filtered_for_;

    bool has_new_link_ = false;
    bool is_dumping_ = false;
    bool needs_another_dump_ = false;
    std::vector<route::Message> events_during_dump_;

    NetlinkSocket events_;
    Watch watch_;
    Timer retry_;
};

} // namespace ibr
