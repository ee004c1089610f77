// SPDX-License-Identifier: MIT
// Follows the settings of the OpenSM that runs on this host, as far as they decide paths.
//
// The SA shows neither its routing engine nor its QoS policy, so they are read from OpenSM's
// command line and files. A file may differ from what OpenSM has loaded. So the settings here are
// the most cautious reading of every version that may be in force.
#pragma once

#include "fabric/lease.hpp"

#include <memory>

namespace ibr::opensm {

struct Settings {
    // Why a map's paths could be wrong under these settings, and what to do about it. It is empty
    // if they cannot. It is published, so it never holds a key.
    std::string objection;
    // Whether a new route may give a path a new SL. That is so unless the engine is known not to.
    bool engine_may_choose_sl = true;
    bool may_have_qos = false;
    fabric::NamedByQos named;
    uint16_t dropped_sls = 0; // one bit for each SL that some SL-to-VL table sends to VL 15
    // Light sweeps come no more often than this. It is never more than OpenSM's default.
    std::chrono::seconds sweep_interval{10};
    std::string process; // differs after OpenSM has restarted

    bool operator==(const Settings&) const = default;
};

struct WatchOptions {
    // If several OpenSMs run here, the one with this options file is meant.
    std::string config_file;
    // What the administrator vouches for, after `ibresolved-map verify`.
    std::vector<std::string> accepted_engines;
    std::vector<std::string> accepted_options;
    // Remembers across a restart which files OpenSM is known to have loaded. It may be empty.
    std::string state_file;
    std::string proc_folder = "/proc";
    // Where Debian's, RHEL's and upstream's builds of OpenSM look for the files that nothing names.
    std::vector<std::string> default_folders = {"/etc/opensm", "/etc/rdma",
                                                "/usr/local/etc/opensm"};
};

class SettingsWatch {
public:
    explicit SettingsWatch(WatchOptions options);
    SettingsWatch(const SettingsWatch&) = delete;
    SettingsWatch& operator=(const SettingsWatch&) = delete;
    ~SettingsWatch();

    // Looks again at the OpenSM of this local port. It is cheap while nothing changes, and does not
    // throw: whatever goes wrong becomes the objection. It uses getopt(), so no other thread may.
    const Settings& look(Guid port);

    // Call when a heavy sweep has ended, with a time at which it had not yet begun. OpenSM reads
    // its files again in each heavy sweep. Returns whether that may have changed the policy: the
    // options, the QoS policy or the partitions. Call look() afterwards. For a sweep that may
    // not have ended, give the epoch.
    bool on_sweep(std::chrono::system_clock::time_point not_yet_begun);

    // The key for trusted SA queries, as a number, by the last look().
    [[nodiscard]] uint64_t sa_key() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ibr::opensm
