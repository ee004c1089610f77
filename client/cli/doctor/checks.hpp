// SPDX-License-Identifier: MIT
// The checks of `resolve-cli doctor`, what they look at, and what they find.
#pragma once

#include "control_client.hpp"
#include "formatting.hpp"
#include "ports.hpp"

#include <map>

#include <deque>

namespace ibr::cli {

struct Finding {
    enum class Level : uint8_t { ok, note, skipped, warning, error };

    Level level{};
    std::string check;
    std::string subject; // a port or a peer; empty for the node
    std::string code;    // a stable word for --json
    std::string message;
    std::string advice;
};
using Findings = std::vector<Finding>;

// The node as the kernel describes it, and as the daemon does.
struct NodeReport {
    std::map<std::string, node::AdapterReading> adapters;
    std::vector<SkippedPort> skipped;
    std::optional<control::StatusResult> daemon;
    std::optional<json::Text> daemon_json; // the same, with any fields that this tool does not know
    std::string daemon_problem;            // why there is no status

    // The daemon's status of one port, or null.
    [[nodiscard]] const control::PortStatus* port_status(const std::string& port) const;
};

NodeReport read_node(const Options& options);

// These two send the SA nothing.
void check_node(const Options& options, const NodeReport& node, Findings& findings);
void check_map(const NodeReport& node, Findings& findings);
// Returns the number of queries that it sent.
size_t check_fabric(const Options& options, const NodeReport& node,
                    const std::deque<std::string>& peers, Findings& findings);

} // namespace ibr::cli
