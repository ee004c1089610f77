// SPDX-License-Identifier: MIT
#include "sa_scheduler.hpp"

namespace ibr {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_busy_pause = 50ms;
constexpr unsigned max_busy_replies = 8;
constexpr Duration first_probe_interval = 1s;

// A table that we stop waiting for is the SA's most expensive work, wasted.
constexpr int table_timeout_factor = 10;

bool is_table(const sa::Query& query)
{
    return std::holds_alternative<sa::GetPathTable>(query);
}

const PathQuery* path_query_in(const sa::Query& query)
{
    if (const auto* single = std::get_if<sa::GetPath>(&query))
        return &single->query;
    const auto* table = std::get_if<sa::GetPathTable>(&query);
    return table ? &table->query : nullptr;
}

} // namespace

JobId SaScheduler::submit(const sa::Query& query, Priority priority, Owner owner)
{
    const JobId id{++last_job_};
    enqueue(id, jobs_.emplace(id, Job{.query = query, .owner = owner}).first->second, priority);
    return id;
}

void SaScheduler::enqueue(JobId id, Job& job, Priority priority)
{
    job.priority = priority;
    job.place = queue(priority).push(job.owner, id);
}

void SaScheduler::promote(JobId id, Owner owner)
{
    const auto found = jobs_.find(id);
    if (found == jobs_.end())
        return;
    Job& job = found->second;
    job.abandoned = false;
    // Nor should it wait behind the backlog of whoever asked first, if it has none of its own.
    const bool skips_backlog = job.priority == Priority::waiting && job.owner != owner &&
                               !queue(Priority::waiting).has(owner);
    if (job.priority != Priority::background && !skips_backlog)
        return;
    job.owner = owner;
    if (job.place) {
        queue(job.priority).remove(*job.place);
        enqueue(id, job, Priority::waiting);
    }
    job.priority = Priority::waiting;
}

bool SaScheduler::withdraw(JobId id)
{
    const auto found = jobs_.find(id);
    if (found == jobs_.end())
        return true;
    Job& job = found->second;
    if (!job.place) {
        job.abandoned = true;
        return false;
    }
    queue(job.priority).remove(*job.place);
    jobs_.erase(found);
    return true;
}

void SaScheduler::start_afresh()
{
    window_ = {};
    health_ = SaHealth::unknown;
    last_heard_ = paused_until_ = rests_until_ = Time::min();
    started_afresh_ = context_.now;
    next_probe_ = Time::max();
    busy_streak_ = failed_probes_ = 0;
}

void SaScheduler::finish(const Attempt& attempt, Cause cause, decltype(sa::Reply::body) body)
{
    const auto node = jobs_.extract(attempt.job);
    if (probe_ == attempt.job)
        probe_.reset();
    else
        results_.push_back({attempt.job, node.mapped().query, cause, std::move(body), attempt.sent,
                            attempt.epoch, node.mapped().busy_replies > 0});
}

void SaScheduler::on_reply(sa::Reply reply)
{
    const bool window_was_full = attempts_.size() >= window();
    const auto node = attempts_.extract(reply.tid);
    if (!node)
        return;
    const Attempt& attempt = node.mapped();

    health_ = SaHealth::up;
    last_heard_ = context_.now;
    next_probe_ = Time::max();
    failed_probes_ = 0;
    if (reply.status == sa::Status::busy) {
        on_busy(attempt);
        return;
    }

    busy_streak_ = 0;
    if (!is_table(jobs_.at(attempt.job).query)) {
        window_.on_reply(attempt.sent, context_.now, window_was_full, context_.policy.sa);
        rests_until_ = context_.now + context_.jitter(window_.rest(context_.policy.sa), 0.5, 1);
        stats_.latency.add(context_.now - attempt.sent);
    }
    if (reply.status == sa::Status::success)
        finish(attempt, Cause::none, std::move(reply.body));
    else
        finish(attempt, reply.status == sa::Status::no_record ? Cause::no_path : Cause::sa_refused);
}

void SaScheduler::on_busy(const Attempt& attempt)
{
    ++stats_.busy;
    if (window_.shrink(attempt.sent, context_.now, context_.policy.sa))
        paused_until_ = context_.back_off(first_busy_pause, busy_streak_++, 5);

    Job& job = jobs_.at(attempt.job);
    ++job.busy_replies;
    if (job.abandoned || is_table(job.query) || job.busy_replies == max_busy_replies)
        finish(attempt, Cause::sa_refused);
    else
        enqueue(attempt.job, job, job.priority);
}

void SaScheduler::expire()
{
    const auto is_overdue = [&](const auto& item) { return item.second.deadline <= context_.now; };
    for (auto overdue = attempts_.begin();
         (overdue = std::find_if(attempts_.begin(), attempts_.end(), is_overdue)) !=
         attempts_.end();)
        on_timeout(attempts_.extract(overdue).mapped());

    if (next_probe_ <= context_.now && !probe_) {
        next_probe_ = Time::max();
        probe_ = submit(sa::GetClassPortInfo{}, Priority::control);
    }
}

void SaScheduler::on_timeout(const Attempt& attempt)
{
    ++stats_.timeouts;
    Job& job = jobs_.at(attempt.job);
    const bool is_last = job.abandoned || is_table(job.query) || probe_ == attempt.job;

    // What went to an earlier SA says nothing about this one, and uses up no retry.
    if (attempt.sent >= started_afresh_) {
        ++job.timeouts;
        window_.shrink(attempt.sent, context_.now, context_.policy.sa);
        if (last_heard_ <= attempt.sent)
            on_silence(attempt);
    }

    if (health_ == SaHealth::down)
        finish(attempt, Cause::sa_down);
    else if (is_last || job.timeouts > context_.policy.sa.retries)
        finish(attempt, Cause::sa_timeout);
    else
        enqueue(attempt.job, job,
                job.priority == Priority::waiting ? Priority::retry : job.priority);
}

// One silent query may be the fault of its destination. Only a silent probe condemns the SA.
void SaScheduler::on_silence(const Attempt& attempt)
{
    if (probe_ != attempt.job) {
        if (health_ != SaHealth::down && !probe_)
            next_probe_ = context_.now;
        return;
    }
    health_ = SaHealth::down;
    next_probe_ = context_.back_off(first_probe_interval, failed_probes_++, 2);
    for (auto& waiting : queues_)
        while (!waiting.empty())
            finish({.job = waiting.pop(), .sent = context_.now}, Cause::sa_down);
}

std::optional<SaScheduler::Priority> SaScheduler::next_turn() const
{
    if (attempts_.size() >= window() || context_.now < paused_until_)
        return std::nullopt;
    if (queued(Priority::control) > 0)
        return Priority::control;
    if (context_.now < std::max(held_until_, rests_until_))
        return std::nullopt;

    // Retries get half the window at most, and background work leaves a place free, so that
    // neither keeps a new request waiting. A window of one has no place to spare.
    const auto retries = std::count_if(attempts_.begin(), attempts_.end(), [](const auto& item) {
        return item.second.priority == Priority::retry;
    });
    if (queued(Priority::retry) > 0 && static_cast<unsigned>(retries) < std::max(window() / 2, 1U))
        return Priority::retry;
    if (queued(Priority::waiting) > 0)
        return Priority::waiting;
    if (queued(Priority::background) > 0 && attempts_.size() + 1 < std::max(window(), 2U))
        return Priority::background;
    return std::nullopt;
}

void SaScheduler::dispatch(Epoch epoch)
{
    while (const auto priority = next_turn())
        send(queue(*priority).pop(), epoch);
}

void SaScheduler::send(JobId id, Epoch epoch)
{
    const SaPolicy& policy = context_.policy.sa;
    Job& job = jobs_.at(id);
    job.place.reset();

    Duration timeout = probe_ == id ? policy.timeout : window_.timeout(job.timeouts, policy);
    if (is_table(job.query))
        timeout = policy.timeout * table_timeout_factor;
    timeout = context_.jitter(timeout, 0.85, 1);

    const sa::Tid tid{++last_tid_};
    attempts_.emplace(tid, Attempt{id, job.priority, context_.now, context_.now + timeout, epoch});
    context_.out.sa_sends.push_back({port_, tid, job.query, timeout});
    ++stats_.sent.at(job.query.index());
    if (const PathQuery* query = path_query_in(job.query))
        context_.stats.count(EndpointId{port_, query->pkey.partition()}, acm::Counter::route_query);
}

bool SaScheduler::is_slower_than(Duration limit) const
{
    const Time now = context_.now;
    const bool has_gone_silent =
        health_ == SaHealth::down || probe_ ||
        std::any_of(attempts_.begin(), attempts_.end(), [&](const auto& item) {
            return item.second.sent >= last_heard_ && now - item.second.sent >= limit;
        });
    const Time first_turn = std::max({now, paused_until_, held_until_, rests_until_});
    const auto round_trips = static_cast<int64_t>(1 + queued(Priority::waiting) / window());
    return has_gone_silent || first_turn + round_trips * window_.last_latency() > now + limit;
}

size_t SaScheduler::queued() const
{
    return jobs_.size() - attempts_.size();
}

Time SaScheduler::next_deadline() const
{
    Time next = probe_ ? Time::max() : next_probe_;
    for (const auto& [tid, attempt] : attempts_)
        next = std::min(next, attempt.deadline);
    if (queued() > 0)
        for (const Time until : {paused_until_, held_until_, rests_until_})
            if (until > context_.now)
                next = std::min(next, until);
    return next;
}

} // namespace ibr
