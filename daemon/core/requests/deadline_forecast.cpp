// SPDX-License-Identifier: MIT
// Estimates each waiting request's position in its port's queue, and from that the time of its
// answer.
#include "requests/deadline_forecast.hpp"

namespace ibr {
namespace {

// A prefetch for librdmacm or the shim serves the kernel, which asks next when they are refused.
bool is_for_kernel(const Request& request, const LookupOptions& options)
{
    return request.caller == Caller::kernel ||
           (options.background && stands_in_for_kernel(request.caller));
}

} // namespace

// By itself, the kernel would have its answer after one round trip. We let it wait for two, with
// half a round trip as a margin. It waits up to kernel_timeout only if the SA shows signs of load,
// because then the wait spares the SA.
Time DeadlineForecast::kernel_limit(const SaWindow& window, Time since, Time now)
{
    const Time deadline = since + kernel_timeout;
    return window.is_backing_off() ? deadline
                                   : std::min(deadline, now + window.latency(now) * 5 / 2);
}

void DeadlineForecast::add(const Request& request, const LookupOptions& options,
                           const PathWait& wait, Time deadline)
{
    const auto port = ports_.find(wait.port);
    if (port == ports_.end() || !port->second.scheduler().congestion().is_slow(now_))
        return;
    const SaWindow& window = port->second.scheduler().congestion();

    // The kernel asks the SA itself if it is refused. For other clients a refusal is a failure, so
    // one stall of the SA is no reason to refuse them.
    Time limit = deadline;
    if (is_for_kernel(request, options))
        limit = std::min(limit, kernel_limit(window, options.since, now_));
    else if (options.background)
        return;
    else if (!window.stays_slow())
        limit = Time::max();
    candidates_.push_back({options.waiter, request.owner, &wait, limit});
    queues_[wait.port].kept_per_owner.try_emplace(request.owner);
}

std::vector<RequestId> DeadlineForecast::too_late()
{
    std::vector<RequestId> found;
    for (const Candidate& request : candidates_) {
        const Port& port = ports_.at(request.wait->port);
        const auto& lookups = port.paths().cache().lookups();
        const auto lookup = lookups.find(request.wait->query);
        if (lookup == lookups.end() || !port.scheduler().is_queued(lookup->second.work))
            continue;

        // Owners take turns. So if this is its owner's nth query, at most n queries of each owner
        // go before it.
        PortQueue& queue = queues_.at(request.wait->port);
        size_t& kept = queue.kept_per_owner.at(request.owner);
        const auto [position, is_new] = queue.queries_ahead.try_emplace(
            lookup->second.work,
            std::min(queue.queries_ahead.size(), (kept + 1) * queue.kept_per_owner.size()));
        const size_t ahead = std::min(
            position->second,
            port.paths().bulk().answers_before_bulk_query(request.wait->query).value_or(SIZE_MAX));

        if (port.scheduler().earliest_answer(ahead) <= request.limit) {
            kept += is_new ? 1 : 0;
            continue;
        }
        found.push_back(request.id);
        if (is_new)
            queue.queries_ahead.erase(position);
    }
    return found;
}

} // namespace ibr
