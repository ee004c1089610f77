// SPDX-License-Identifier: MIT
#include "requests/deadline_forecast.hpp"

namespace ibr {
namespace {

// A prefetch for librdmacm or the shim is for the kernel's request that follows it.
bool is_for_kernel(const Request& request, const LookupOptions& options)
{
    return request.caller == Caller::kernel ||
           (options.background && stands_in_for_kernel(request.caller));
}

} // namespace

// By itself the kernel would have its answer after one round trip. It waits more than one other
// round only if that spares an SA which has a queue.
Time DeadlineForecast::kernel_limit(const SaWindow& pace, Time since, Time now)
{
    const Time deadline = since + kernel_timeout;
    return pace.is_backing_off() ? deadline : std::min(deadline, now + pace.latency(now) * 5 / 2);
}

void DeadlineForecast::add(const Request& request, const LookupOptions& options,
                           const PathWait& wait, Time deadline)
{
    const auto port = ports_.find(wait.port);
    if (port == ports_.end() || !port->second.scheduler().pace().is_slow(now_))
        return;
    const SaWindow& pace = port->second.scheduler().pace();

    Time limit = deadline;
    if (is_for_kernel(request, options))
        limit = std::min(limit, kernel_limit(pace, options.since, now_));
    else if (options.background)
        return;
    else if (!pace.stays_slow())
        limit = Time::max(); // a refusal is a failure for the others, and one stall is no reason
    cases_.push_back({options.waiter, request.owner, &wait, limit});
    lines_[wait.port].kept_for.try_emplace(request.owner);
}

std::vector<RequestId> DeadlineForecast::too_late()
{
    std::vector<RequestId> found;
    for (const Case& request : cases_) {
        const Port& port = ports_.at(request.wait->port);
        const auto& lookups = port.paths().cache().lookups();
        const auto lookup = lookups.find(request.wait->query);
        if (lookup == lookups.end() || !port.scheduler().is_queued(lookup->second.work))
            continue;

        // Owners take turns, so each of them can get before a query only so many of its own.
        Line& line = lines_.at(request.wait->port);
        size_t& kept = line.kept_for.at(request.owner);
        const auto [place, is_new] = line.places.try_emplace(
            lookup->second.work, std::min(line.places.size(), (kept + 1) * line.kept_for.size()));
        const size_t ahead = std::min(
            place->second,
            port.paths().bulk().answers_before_bulk_query(request.wait->query).value_or(SIZE_MAX));

        if (port.scheduler().earliest_answer(ahead) <= request.limit) {
            kept += is_new ? 1 : 0;
            continue;
        }
        found.push_back(request.id);
        if (is_new)
            line.places.erase(place);
    }
    return found;
}

} // namespace ibr
