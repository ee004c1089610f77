// SPDX-License-Identifier: MIT
// Finds the requests that a slow SA will not answer in time, so that they can be refused at once.
#pragma once

#include "requests/resolution.hpp"

namespace ibr {

// The forecast is optimistic: a request counts as too late only if even the best case misses its
// limit. An object makes one forecast. Add the waiting requests, and then call too_late().
class DeadlineForecast {
public:
    DeadlineForecast(const Ports& ports, Time now) : ports_(ports), now_(now) {}

    // The time by which the kernel must have its answer. After that, it would do better to ask the
    // SA itself.
    static Time kernel_limit(const SaWindow& window, Time since, Time now);

    // Add requests in the order of their arrival. The request and the wait must outlive this
    // object.
    void add(const Request& request, const LookupOptions& options, const PathWait& wait,
             Time deadline);
    [[nodiscard]] std::vector<RequestId> too_late();

private:
    struct Candidate {
        RequestId id{};
        Owner owner{};
        const PathWait* wait = nullptr;
        Time limit;
    };

    // The queries that stay in one port's queue, because they can be answered in time.
    struct PortQueue {
        std::map<JobId, size_t> queries_ahead;
        std::map<Owner, size_t> kept_per_owner;
    };

    const Ports& ports_;
    Time now_;
    std::vector<Candidate> candidates_;
    std::map<PortId, PortQueue> queues_;
};

} // namespace ibr
