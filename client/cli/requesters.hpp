// SPDX-License-Identifier: MIT
// Names the process, user and program behind a request that `monitor` reports.
#pragma once

#include "control/monitor_schema.hpp"

#include <map>
#include <unordered_map>

namespace ibr::cli {

struct Requester {
    json::Omittable<unsigned> pid;
    json::Omittable<std::string> user;
    json::Omittable<std::string> program;
    JSON_FIELDS(pid, user, program)
};

// The daemon tells only what a socket knows of its peer. The rest is in /proc and NSS, which may
// block, and which this tool reads with the rights of its own user.
class Requesters {
public:
    // Takes the IDs by which the daemon knows this tool.
    void set_own_ids(const control::ClientIds& own);
    // Leaves out what it cannot be sure of, such as the program of a process that has gone.
    const Requester& find(const control::ClientIds& client);

private:
    Requester look_up(const control::ClientIds& client);
    std::optional<unsigned> holder_of(uint64_t socket_inode, double connected);

    // In another PID or user namespace, the daemon's numbers mean something else.
    bool shares_pids_ = false;
    bool shares_uids_ = false;
    std::map<std::string, Requester> known_;         // by connection
    std::unordered_map<uint64_t, unsigned> holders_; // PIDs by socket inode
    double scan_began_ = 0;
    double scan_ended_ = 0;
};

} // namespace ibr::cli
