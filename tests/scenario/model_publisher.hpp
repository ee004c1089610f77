// SPDX-License-Identifier: MIT
// What a faultless publisher would say of a Subnet. It shares no code with the real one.
#pragma once

#include "subnet.hpp"

namespace ibr::scenario {

class ModelPublisher {
public:
    static constexpr std::chrono::seconds duration{30};

    // A Subnet knows its own port as node 0, whatever that port's GUID.
    explicit ModelPublisher(Guid own_port = gid_of(0).guid) : own_port_(own_port) {}

    // The lease for the subnet as it is now. Other ports' changes are listed, and need no new map.
    LeasedMap survey(const Subnet& subnet, Time now);
    void make_new_map() { mapped_.reset(); }

    std::string withheld;
    Duration clock_error{};

private:
    void start_generation();
    void list_changed_ports(const Subnet& subnet);

    Guid own_port_;
    std::optional<Subnet> mapped_;
    std::optional<Subnet> previous_;
    fabric::Lease lease_;
    std::shared_ptr<const fabric::MapView> view_;
};

} // namespace ibr::scenario
