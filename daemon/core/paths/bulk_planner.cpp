// SPDX-License-Identifier: MIT
// Counts bursts of cache misses, finds the subnet's size, and submits bulk queries.
#include "paths/bulk_planner.hpp"

#include <utility>

namespace ibr {
namespace {

using namespace std::chrono_literals;

constexpr Duration burst_gap = 60s;
constexpr size_t smallest_burst = 32;
constexpr size_t max_bursts = 16;

constexpr Duration first_retry = 2s;
// An overloaded SA drops a query unread, so asking again costs it little, and the pause grows only
// to 16 s. An SA that answers everything else promptly may be computing a bulk reply that never
// reaches us, so there the pause grows to 256 s.
constexpr unsigned max_doublings_under_load = 3;
constexpr unsigned max_doublings = 7;
constexpr Duration latency_under_load = 100ms;

// OpenSM computes about 13 rows in the time of one single query. We count 8, because sending the
// rows takes time too.
constexpr size_t rows_per_query = 8;

// With up to this many ports, OpenSM answers a bulk query from every node before a request times
// out.
constexpr size_t small_subnet = 1024;
// An idle SA answers sooner than this.
constexpr Duration idle_latency = 1ms;

size_t threshold(size_t subnet_size)
{
    return std::max(smallest_burst, subnet_size / rows_per_query);
}

PathQuery without_destination(PathQuery query)
{
    query.dgid = {};
    return query;
}

// OpenSM logs an error for each port that it leaves out of a bulk reply. It leaves a port out
// because of the SL, or because the port shares a partition with us but not the one that the query
// names. So a bulk query names no SL. If it names a partition, that must be our only one, or the
// default partition, which has every port.
bool suits_bulk_query(const PathQuery& query, const PortInfo& port)
{
    const auto is_another_partition = [&](Pkey pkey) {
        return pkey && pkey.partition() != query.pkey.partition();
    };
    return query.dlid == Lid{} && query.dgid.prefix == port.gid().prefix && query.sl == 0 &&
           (!query.pkey || query.pkey == Pkey{0xffff} ||
            std::ranges::none_of(port.pkeys, is_another_partition));
}

// The SA was silent or busy. Such a result says nothing about the query, or about the SA's speed.
bool was_not_served(const SaResult& result)
{
    return result.cause == Cause::sa_down || result.cause == Cause::sa_timeout ||
           (result.cause == Cause::sa_refused && result.got_busy);
}

} // namespace

void BulkPlanner::note_miss(const PathQuery& query)
{
    if (!context_.policy.sa.bulk || is_ignored_ || !suits_bulk_query(query, port_))
        return;
    const PathQuery kind = without_destination(query);
    if (bursts_.size() >= max_bursts && !bursts_.contains(kind)) {
        const auto importance = [&](const Burst& burst) {
            return std::pair{burst.suspended_until > context_.now, burst.last_miss};
        };
        bursts_.erase(std::min_element(bursts_.begin(), bursts_.end(), [&](auto& a, auto& b) {
            return importance(a.second) < importance(b.second);
        }));
    }

    Burst& burst = bursts_[kind];
    if (context_.now < burst.suspended_until)
        return;
    if (std::exchange(burst.last_miss, context_.now) < context_.now - burst_gap)
        burst.missed.clear();
    if (burst.missed.size() < threshold(subnet_size_.value_or(max_unicast_lid))) {
        const auto position = std::ranges::lower_bound(burst.missed, query.dgid.guid);
        if (position == burst.missed.end() || *position != query.dgid.guid)
            burst.missed.insert(position, query.dgid.guid);
    }
    if (justifies_bulk_query(burst))
        plan();
}

bool BulkPlanner::justifies_bulk_query(const Burst& burst) const
{
    const size_t least_size = raw(std::max(highest_lid_seen_, port_.lid)) >> port_.lmc;
    return burst.missed.size() >= threshold(subnet_size_.value_or(least_size)) &&
           burst.last_miss >= context_.now - burst_gap;
}

std::optional<size_t> BulkPlanner::answers_before_bulk_query(const PathQuery& query) const
{
    const auto burst = bursts_.find(without_destination(query));
    if (burst == bursts_.end() || !justifies_bulk_query(burst->second) || context_.now < retry_at_)
        return std::nullopt;
    return job_ ? 0 : scheduler_.congestion().latency(context_.now) / idle_latency;
}

// `latency` is that of the answer that has just arrived, if this call follows one.
void BulkPlanner::plan(std::optional<Duration> latency)
{
    if (job_ || context_.now < retry_at_ || scheduler_.health() == SaHealth::down)
        return;
    const auto justified = std::ranges::find_if(
        bursts_, [&](const auto& item) { return justifies_bulk_query(item.second); });
    if (justified == bursts_.end())
        return;
    if (!subnet_size_)
        ask(sa::GetLink{port_.lid});
    else if (admits_bulk_query(latency))
        ask(sa::GetBulkPaths{justified->first});
}

// On a large subnet, the chance is 1 ms divided by the latency. The SA's latency grows with the
// number of queries that wait there. So about the same number of bulk queries is admitted, whether
// ten nodes want one or ten thousand.
bool BulkPlanner::admits_bulk_query(std::optional<Duration> latency)
{
    return subnet_size_.value() <= small_subnet ||
           (latency && context_.random_fraction() * *latency <= idle_latency);
}

void BulkPlanner::ask(const sa::Query& query)
{
    job_ = scheduler_.submit(query, SaScheduler::Priority::control);
    // Single queries are held for a bulk query, but not for a size query. They are not held if the
    // previous query met silence or BUSY.
    if (std::holds_alternative<sa::GetBulkPaths>(query) && unserved_queries_ == 0)
        scheduler_.hold_paths(context_.now + context_.policy.sa.timeout / 2);
}

void BulkPlanner::complete(const SaResult& result)
{
    if (job_ == result.job)
        complete_own(result);
    else if (!std::holds_alternative<sa::GetPath>(result.query))
        return;
    else if (const auto* paths = std::get_if<std::vector<Path>>(&result.body))
        for (const Path& path : *paths)
            highest_lid_seen_ =
                std::max(highest_lid_seen_, is_unicast(path.dlid) ? path.dlid : Lid{});
    if (!was_not_served(result))
        plan(context_.now - result.asked);
}

void BulkPlanner::complete_own(const SaResult& result)
{
    job_.reset();
    scheduler_.hold_paths(Time::min());
    // The scheduler has already repeated a size query, but it never repeats a bulk query. One bulk
    // query may simply be lost, so it takes two in a row to show that the SA ignores them.
    const bool may_be_lost =
        std::holds_alternative<sa::GetBulkPaths>(result.query) && !last_was_ignored_;
    last_was_ignored_ = result.was_ignored;
    if (result.was_ignored && !may_be_lost) {
        is_ignored_ = true;
        bursts_.clear();
        context_.out.events.push_back(
            {LogLevel::info, port_.name(),
             "the SA answers single path queries but ignores bulk ones, as NVIDIA's enhanced "
             "trust model does; sending no more bulk queries until the SM changes"});
        return;
    }
    // The burst is kept, so the query is sent again after the pause.
    if (was_not_served(result)) {
        const bool is_loaded =
            result.cause != Cause::sa_timeout || scheduler_.latency() > latency_under_load;
        const unsigned doublings = is_loaded ? max_doublings_under_load : max_doublings;
        retry_at_ = context_.back_off(first_retry, unserved_queries_++, doublings);
        return;
    }
    unserved_queries_ = 0;

    if (const auto* bulk = std::get_if<sa::GetBulkPaths>(&result.query))
        close_burst(bulk->query, result);
    else if (const auto* link = std::get_if<sa::Link>(&result.body))
        ask(sa::GetSwitchInfo{link->to});
    else if (const auto* info = std::get_if<sa::SwitchInfo>(&result.body))
        set_subnet_size(info->highest_lid >= port_.lid ? raw(info->highest_lid) : max_unicast_lid);
    else if (!subnet_size_)
        set_subnet_size(max_unicast_lid);
}

// The count of misses starts again from zero. The burst is also suspended for half of paths.max_age
// if another bulk query would be useless: if this one was refused, lacked most of the missed
// destinations, or was too large for the cache.
void BulkPlanner::close_burst(const PathQuery& kind, const SaResult& result)
{
    const auto burst = bursts_.find(kind);
    if (burst == bursts_.end())
        return;
    const std::vector<Guid> missed = std::exchange(burst->second, {}).missed;
    const auto was_missed = [&](const Path& row) {
        return std::ranges::binary_search(missed, row.dgid.guid);
    };
    const auto* rows = std::get_if<std::vector<Path>>(&result.body);
    if (!rows || rows->size() > context_.policy.paths.capacity ||
        2 * std::ranges::count_if(*rows, was_missed) < std::ssize(missed))
        burst->second.suspended_until = context_.now + context_.policy.paths.max_age / 2;
}

void BulkPlanner::set_subnet_size(size_t lids)
{
    subnet_size_ = lids >> port_.lmc;
}

void BulkPlanner::forget_bursts()
{
    if (job_)
        scheduler_.withdraw(*job_);
    job_.reset();
    scheduler_.hold_paths(Time::min());
    bursts_.clear();
}

void BulkPlanner::reset_for_new_sa()
{
    forget_bursts();
    subnet_size_.reset();
    highest_lid_seen_ = {};
    is_ignored_ = last_was_ignored_ = false;
    unserved_queries_ = 0;
    retry_at_ = Time::min();
}

} // namespace ibr
