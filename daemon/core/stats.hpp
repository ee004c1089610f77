// SPDX-License-Identifier: MIT
// The counters and histograms that the core keeps for `resolve-cli status` and the metrics.
#pragma once

#include "acm_codec.hpp"
#include "requests/request.hpp"
#include "sa_codec.hpp"
#include "savings.hpp"

#include <map>

namespace ibr {

struct Histogram {
    static constexpr std::array<std::chrono::microseconds, 10> bounds = [] {
        using namespace std::chrono_literals;
        return std::array<std::chrono::microseconds, 10>{100us, 250us, 1ms,   2500us, 10ms,
                                                         25ms,  100ms, 250ms, 1s,     4s};
    }();

    std::array<uint64_t, bounds.size() + 1> counts{}; // not cumulative; the last has no bound
    Duration sum{};

    void add(Duration value)
    {
        ++counts.at(static_cast<size_t>(std::lower_bound(bounds.begin(), bounds.end(), value) -
                                        bounds.begin()));
        sum += value;
    }
};

// One port's traffic with the SA.
struct SaStats {
    std::array<uint64_t, sa::query_names.size()> sent{}; // by sa::Query::index()
    uint64_t timeouts = 0;
    uint64_t busy = 0;
    uint64_t notices = 0;
    uint64_t invalidations = 0;
    uint64_t bulk_rows = 0;
    Histogram latency;
};

struct Stats {
    std::array<uint64_t, cause_count> outcomes{}; // by Cause
    uint64_t malformed_requests = 0;
    uint64_t cache_hits = 0;
    uint64_t stale_answers = 0;
    uint64_t dropped_prefetches = 0;
    uint64_t peer_answers_sent = 0;
    uint64_t peer_messages_dropped = 0;
    Histogram latency;
    Savings savings;

    // These are ibacm's seven counters, which ib_acme reads.
    acm::Counters total{};
    std::map<EndpointId, acm::Counters> by_endpoint;

    void count(const std::optional<EndpointId>& endpoint, acm::Counter counter)
    {
        const auto index = static_cast<size_t>(counter);
        ++total.at(index);
        if (endpoint)
            ++by_endpoint[*endpoint].at(index);
    }
};

} // namespace ibr
