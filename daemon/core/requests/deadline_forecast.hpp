// SPDX-License-Identifier: MIT
#pragma once

#include "requests/resolution.hpp"

namespace ibr {

// Picks out the requests that a slow SA will not answer in time, so that they can be refused at
// once. Its forecasts are optimistic: a request is given up only if even the best case is too late.
class DeadlineForecast {
public:
    DeadlineForecast(const Ports& ports, Time now) : ports_(ports), now_(now) {}

    // By when the kernel must have its answer, or be better off asking the SA itself.
    static Time kernel_limit(const SaWindow& pace, Time since, Time now);

    // In the order of their arrival. The request and the wait must outlive this object.
    void add(const Request& request, const LookupOptions& options, const PathWait& wait,
             Time deadline);
    [[nodiscard]] std::vector<RequestId> too_late();

private:
    struct Case {
        RequestId id{};
        Owner owner{};
        const PathWait* wait = nullptr;
        Time limit;
    };

    // The queries of one port that stay in its queue.
    struct Line {
        std::map<JobId, size_t> places;
        std::map<Owner, size_t> kept_for;
    };

    const Ports& ports_;
    Time now_;
    std::vector<Case> cases_;
    std::map<PortId, Line> lines_;
};

} // namespace ibr
