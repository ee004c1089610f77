// SPDX-License-Identifier: MIT
#include "bulk_planner.hpp"

namespace ibr {
namespace {

using namespace std::chrono_literals;

constexpr Duration burst_gap = 60s;
constexpr size_t smallest_burst = 32;
constexpr size_t max_bursts = 16;

constexpr Duration first_retry = 2s;
// An overloaded SA drops a query unread, so asking again costs it little. One that answers
// everything else promptly may be computing a table that never reaches us.
constexpr unsigned most_doublings_under_load = 3;
constexpr unsigned most_doublings = 7;
constexpr Duration latency_under_load = 100ms;

// OpenSM makes about 13 rows in the time of one single query; sending them takes some more.
constexpr size_t rows_per_query = 8;
// In another partition than the default, it also logs an error for each port that is not in it.
constexpr size_t partition_rows_per_query = 2;

// Up to this many ports, a table for every node takes OpenSM less than a request may wait.
constexpr size_t small_subnet = 1024;
// An idle SA answers sooner than this.
constexpr Duration prompt_answer = 1ms;

size_t threshold(const PathQuery& kind, size_t subnet_size)
{
    const bool is_default = kind.pkey.partition() == Pkey{0xffff}.partition();
    return std::max(smallest_burst,
                    subnet_size / (is_default ? rows_per_query : partition_rows_per_query));
}

// Such a result says nothing about the query, nor about how fast the SA works.
bool was_passed_over(const SaResult& result)
{
    return result.cause == Cause::sa_down || result.cause == Cause::sa_timeout ||
           (result.cause == Cause::sa_refused && result.met_busy);
}

} // namespace

void BulkPlanner::note_miss(const PathQuery& query)
{
    if (!context_.policy.sa.bulk || query.dlid != Lid{} || !query.pkey ||
        query.dgid.prefix != port_.gid().prefix)
        return;
    PathQuery kind = query;
    kind.dgid = {};
    if (bursts_.size() >= max_bursts && !bursts_.contains(kind)) {
        const auto weight = [&](const Burst& burst) {
            return std::pair{burst.quiet_until > context_.now, burst.last_miss};
        };
        bursts_.erase(std::min_element(bursts_.begin(), bursts_.end(), [&](auto& a, auto& b) {
            return weight(a.second) < weight(b.second);
        }));
    }

    Burst& burst = bursts_[kind];
    if (context_.now < burst.quiet_until)
        return;
    if (std::exchange(burst.last_miss, context_.now) < context_.now - burst_gap)
        burst.missed.clear();
    if (burst.missed.size() < threshold(kind, subnet_size_.value_or(max_unicast_lid))) {
        const auto place = std::ranges::lower_bound(burst.missed, query.dgid.guid);
        if (place == burst.missed.end() || *place != query.dgid.guid)
            burst.missed.insert(place, query.dgid.guid);
    }
    if (burst.missed.size() >= threshold(kind, subnet_size_.value_or(0)))
        plan();
}

// The latency is that of an answer that has just come, if one has.
void BulkPlanner::plan(std::optional<Duration> latency)
{
    if (job_ || context_.now < retry_at_ || scheduler_.health() == SaHealth::down)
        return;
    const auto earned = std::ranges::find_if(bursts_, [&](const auto& item) {
        return item.second.missed.size() >= threshold(item.first, subnet_size_.value_or(0)) &&
               item.second.last_miss >= context_.now - burst_gap;
    });
    if (earned == bursts_.end())
        return;
    if (!subnet_size_)
        ask(sa::GetLink{port_.lid});
    else if (admits_table(latency))
        ask(sa::GetPathTable{earned->first});
}

// The queries that wait at the SA grow in number with its latency, so a chance that falls with the
// latency admits about as many tables whether ten nodes want one or ten thousand.
bool BulkPlanner::admits_table(std::optional<Duration> latency)
{
    return subnet_size_.value() <= small_subnet ||
           (latency && context_.draw() * *latency <= prompt_answer);
}

void BulkPlanner::ask(const sa::Query& query)
{
    job_ = scheduler_.submit(query, SaScheduler::Priority::control);
    scheduler_.hold_paths(context_.now + context_.policy.sa.timeout / 2);
}

void BulkPlanner::complete(const SaResult& result)
{
    if (job_ == result.job)
        complete_own(result);
    else if (!std::holds_alternative<sa::GetPath>(result.query))
        return;
    if (!was_passed_over(result))
        plan(context_.now - result.asked);
}

void BulkPlanner::complete_own(const SaResult& result)
{
    job_.reset();
    scheduler_.hold_paths(Time::min());
    // The burst stands, so it asks again after the pause.
    if (was_passed_over(result)) {
        const bool is_loaded =
            result.cause != Cause::sa_timeout || scheduler_.latency() > latency_under_load;
        const unsigned most = is_loaded ? most_doublings_under_load : most_doublings;
        retry_at_ = context_.back_off(first_retry, timeouts_++, most);
        return;
    }
    timeouts_ = 0;

    // Whatever the answer: a table that was refused or cut short will be so again.
    if (const auto* table = std::get_if<sa::GetPathTable>(&result.query)) {
        if (const auto burst = bursts_.find(table->query); burst != bursts_.end())
            burst->second = {.quiet_until = context_.now + context_.policy.paths.max_age / 2};
    } else if (const auto* link = std::get_if<sa::Link>(&result.body))
        ask(sa::GetSwitchInfo{link->to});
    else if (const auto* info = std::get_if<sa::SwitchInfo>(&result.body))
        set_subnet_size(info->highest_lid >= port_.lid ? raw(info->highest_lid) : max_unicast_lid);
    else if (!subnet_size_)
        set_subnet_size(max_unicast_lid);
}

void BulkPlanner::set_subnet_size(size_t lids)
{
    subnet_size_ = lids >> port_.lmc;
}

void BulkPlanner::reset()
{
    if (job_)
        scheduler_.withdraw(*job_);
    job_.reset();
    scheduler_.hold_paths(Time::min());
    bursts_.clear();
    subnet_size_.reset();
    timeouts_ = 0;
    retry_at_ = Time::min();
}

} // namespace ibr
