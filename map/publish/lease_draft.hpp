// SPDX-License-Identifier: MIT
// The next lease to be signed. It keeps the generations and the list of changed ports.
#pragma once

#include "fabric/lease.hpp"
#include "fabric/map.hpp"
#include "port_info.hpp"

#include <set>

namespace ibr::fabric {

class LeaseDraft {
public:
    LeaseDraft(const PortInfo& sm_port, std::chrono::milliseconds duration,
               uint64_t previous_generation);

    // Each of these starts a new generation, if it changes anything.
    void start_map(const Hash& map, WallTime now);
    void set_policy(bool has_qos, const NamedByQos& named, const std::string& withheld,
                    WallTime now);
    // Tells the nodes that any path may have changed.
    void change_policy(WallTime now);
    // `outdated` are the ports that differ from the published map. `changed` are those that differ
    // from the previous survey. The directory is that of the latest.
    void list_ports(const std::set<Guid>& outdated, const std::set<Guid>& changed,
                    const Directory& directory, WallTime now);

    void renew(WallTime agreed_at) { lease_.agreed_at = agreed_at; }

    // Whether a port that is present has been waiting for a new map since before this time.
    [[nodiscard]] bool has_port_waiting_since(WallTime time) const;
    [[nodiscard]] const Lease& lease() const { return lease_; }

private:
    struct Listed {
        ChangedPort port;
        WallTime since;
    };

    uint64_t start_generation(WallTime now);

    Lease lease_;
    std::map<Guid, Listed> listed_;
};

} // namespace ibr::fabric
