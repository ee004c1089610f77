// SPDX-License-Identifier: MIT
// An all-to-all job launch in scripted time: the real scheduler and bulk planner of many nodes,
// against one SA that is a queue with given costs.
#pragma once

#include <cstddef>

namespace ibr::scenario {

struct LaunchPlan {
    size_t nodes = 0;
    // Of a larger fabric only this many run, each standing for several: the SA's costs and the
    // counts are multiplied. That makes the SA's work come in lumps, and its queue look longer.
    size_t sample = 10'000;
    // How many of each node's programs ask through the kernel, each for one path at a time. The
    // kernel asks the SA itself whenever it is refused. With none, `resolve-cli warm` asks instead.
    size_t programs = 0;
    double query_us = 35;
    double row_us = 2.5;
};

struct LaunchResult {
    size_t sampled = 0;
    bool finished = false;
    double seconds = 0;
    double queries = 0; // all that the SA got
    double kernel_queries = 0;
    double bulk_queries = 0;
    double longest_wait_seconds = 0; // in the SA's queue
};

LaunchResult simulate_launch(const LaunchPlan& plan);

} // namespace ibr::scenario
