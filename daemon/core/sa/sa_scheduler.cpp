// SPDX-License-Identifier: MIT
// The order of one port's SA queries, their timeouts and retries, and the probes.
#include "sa/sa_scheduler.hpp"

#include <utility>

namespace ibr {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_busy_pause = 50ms;
constexpr unsigned max_busy_replies = 8;
constexpr Duration first_probe_interval = 1s;
// Unless probe_frequently() is called, the interval between probes doubles after every 12 failures,
// up to about a minute.
constexpr unsigned probes_per_doubling = 12;
constexpr unsigned max_probe_doublings = 4;
// A port does not count as idle for this long after a BUSY or a loss.
constexpr Duration overload_memory = 10s;
// No reply is overdue sooner than this. The kernel would repeat its own query at about that time.
constexpr Duration min_overdue_delay = 200ms;

// A bulk query may take ten times sa.timeout. It is the SA's most expensive work, and giving up
// early would waste that work.
constexpr int bulk_timeout_factor = 10;

bool is_bulk(const sa::Query& query)
{
    return std::holds_alternative<sa::GetBulkPaths>(query);
}

bool is_single_path(const sa::Query& query)
{
    return std::holds_alternative<sa::GetPath>(query) ||
           std::holds_alternative<sa::GetThirdPartyPath>(query);
}

const PathQuery* path_query_in(const sa::Query& query)
{
    if (const auto* single = std::get_if<sa::GetPath>(&query))
        return &single->query;
    const auto* bulk = std::get_if<sa::GetBulkPaths>(&query);
    return bulk ? &bulk->query : nullptr;
}

} // namespace

JobId SaScheduler::submit(const sa::Query& query, Priority priority, Owner owner)
{
    // A port whose queries have all just failed is not idle, and must not start over at full speed.
    if (jobs_.empty() && health_ != SaHealth::down &&
        last_overload_ < context_.now - overload_memory) {
        window_.on_idle_end(context_.now);
        gap_ends_ = Time::min();
    }
    const JobId id{++last_job_};
    enqueue(id, jobs_.emplace(id, Job{.query = query, .owner = owner}).first->second, priority);
    return id;
}

void SaScheduler::enqueue(JobId id, Job& job, Priority priority)
{
    job.priority = priority;
    job.position = queue(priority).push(job.owner, id);
}

void SaScheduler::promote(JobId id, Owner owner)
{
    const auto found = jobs_.find(id);
    if (found == jobs_.end())
        return;
    Job& job = found->second;
    job.abandoned = false;
    // A new owner with nothing queued takes the job over, so that it does not wait behind the
    // backlog of the owner that asked first.
    const bool skips_backlog = job.priority == Priority::waiting && job.owner != owner &&
                               !queue(Priority::waiting).has(owner);
    if (job.priority != Priority::background && !skips_backlog)
        return;
    job.owner = owner;
    if (job.position) {
        queue(job.priority).remove(*job.position);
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
    if (!job.position) {
        job.abandoned = true;
        return false;
    }
    queue(job.priority).remove(*job.position);
    remove_job(id);
    return true;
}

void SaScheduler::reset_for_new_sa()
{
    window_ = {};
    health_ = SaHealth::unknown;
    last_reply_at_ = paused_until_ = gap_ends_ = Time::min();
    reset_at_ = context_.now;
    next_probe_ = next_frequent_probe_ = Time::max();
    busy_streak_ = failed_probes_ = 0;
}

void SaScheduler::probe_frequently()
{
    // The probe is due in 1 ms at the earliest, because this turn may already have checked its
    // timers.
    next_probe_ = std::min(next_probe_, std::max(next_frequent_probe_, context_.now + 1ms));
}

SaResult& SaScheduler::finish(const Attempt& attempt, Cause cause)
{
    const Job job = remove_job(attempt.job);
    if (probe_ == attempt.job)
        probe_.reset();
    return results_.emplace_back(SaResult{
        .job = attempt.job,
        .query = job.query,
        .cause = cause,
        .asked = attempt.sent,
        .epoch = attempt.epoch,
        .got_busy = job.busy_replies > 0,
        .was_ignored = cause == Cause::sa_timeout && newest_answered_ > attempt.sent &&
                       std::max(last_overload_, reset_at_) <= job.first_sent,
    });
}

SaScheduler::Attempt SaScheduler::take_attempt(sa::Tid tid)
{
    if (const auto node = attempts_.extract(tid))
        return node.mapped();

    const auto node = superseded_.extract(tid);
    const JobId id = node.mapped().job;
    std::erase_if(attempts_, [&](const auto& item) { return item.second.job == id; });
    if (Job& job = jobs_.at(id); job.position)
        queue(job.priority).remove(*std::exchange(job.position, std::nullopt));
    return node.mapped();
}

SaScheduler::Job SaScheduler::remove_job(JobId id)
{
    std::erase_if(superseded_, [&](const auto& item) { return item.second.job == id; });
    return jobs_.extract(id).mapped();
}

void SaScheduler::on_reply(sa::Reply reply)
{
    if (!awaits(reply.tid))
        return;
    const bool has_backlog = queued() > 0;
    const Attempt attempt = take_attempt(reply.tid);

    health_ = SaHealth::up;
    last_reply_at_ = context_.now;
    newest_answered_ = std::max(newest_answered_, attempt.sent);
    next_probe_ = next_frequent_probe_ = Time::max();
    failed_probes_ = 0;
    if (reply.status == sa::Status::busy) {
        on_busy(attempt);
        return;
    }

    busy_streak_ = 0;
    // A probe's latency says little about that of path queries, so it counts only if the probe is
    // the only job. A bulk query's latency never counts.
    const bool is_sample =
        probe_ == attempt.job ? jobs_.size() == 1 : !is_bulk(jobs_.at(attempt.job).query);
    if (is_sample) {
        window_.on_reply(attempt.sent, context_.now, has_backlog, context_.policy.sa);
        gap_ends_ = context_.now + context_.jitter(window_.query_gap(context_.policy.sa), 0.5, 1);
        stats_.latency.add(context_.now - attempt.sent);
    }
    if (reply.status == sa::Status::success)
        finish(attempt, Cause::none).body = std::move(reply.body);
    else
        finish(attempt, reply.status == sa::Status::no_record ? Cause::no_path : Cause::sa_refused);
}

void SaScheduler::on_busy(const Attempt& attempt)
{
    ++stats_.busy;
    last_overload_ = context_.now;
    if (window_.shrink(attempt.sent, context_.now, context_.policy.sa))
        paused_until_ = context_.back_off(first_busy_pause, busy_streak_++, 5);

    // Only single path queries are repeated here. The callers that submit other kinds have a longer
    // back-off of their own.
    Job& job = jobs_.at(attempt.job);
    if (++job.busy_replies == max_busy_replies || job.abandoned || !is_single_path(job.query))
        finish(attempt, Cause::sa_refused);
    else
        retry(attempt.job, job);
}

void SaScheduler::retry(JobId id, Job& job)
{
    enqueue(id, job, job.priority == Priority::waiting ? Priority::retry : job.priority);
}

bool SaScheduler::is_overtaken(const Attempt& attempt) const
{
    // The SA's threads may swap two queries that were sent close together. So the answered query
    // must be later by at least half of the time that makes this one overdue.
    return attempt.overdue <= context_.now &&
           newest_answered_ >= attempt.sent + (attempt.overdue - attempt.sent) / 2;
}

bool SaScheduler::wants_probe() const
{
    const auto is_overdue = [&](const auto& item) { return item.second.overdue <= context_.now; };
    return next_probe_ <= context_.now ||
           (health_ != SaHealth::down && std::ranges::any_of(attempts_, is_overdue));
}

void SaScheduler::expire()
{
    const auto is_due = [&](const auto& item) {
        return item.second.deadline <= context_.now || is_overtaken(item.second);
    };
    for (auto due = attempts_.begin();
         (due = std::ranges::find_if(attempts_, is_due)) != attempts_.end();) {
        const auto node = attempts_.extract(due);
        on_timeout(node.key(), node.mapped());
    }

    if (probe_ || !wants_probe())
        return;
    next_probe_ = next_frequent_probe_ = Time::max();
    if (health_ == SaHealth::down && context_.now >= probe_until_)
        health_ = SaHealth::unknown;
    else
        probe_ = submit(sa::GetClassPortInfo{}, Priority::control);
}

void SaScheduler::on_timeout(sa::Tid tid, Attempt attempt)
{
    ++stats_.timeouts;
    Job& job = jobs_.at(attempt.job);
    const bool is_probe = probe_ == attempt.job;

    // An attempt that went to an earlier SA says nothing about this one, and uses up no retry.
    if (attempt.sent >= reset_at_) {
        ++job.timeouts;
        // Only a lost probe or path query is a sign of load. An SA may drop other kinds on purpose.
        if (is_probe || is_single_path(job.query)) {
            last_overload_ = context_.now;
            window_.shrink(attempt.sent, context_.now, context_.policy.sa);
        }
        if (last_reply_at_ <= attempt.sent)
            on_silence(attempt);
    }

    // An SA that seems to be down may only have a long queue, so we keep waiting and send no second
    // copy. That needs room in sa.max_window for a probe, which can show that the query was lost.
    const SaPolicy& policy = context_.policy.sa;
    const bool may_be_queued = !is_overtaken(attempt) && attempt.sent >= reset_at_ &&
                               context_.now < attempt.listen_until &&
                               attempts_.size() + 1 < policy.max_window;
    const bool is_last =
        job.abandoned || is_bulk(job.query) || is_probe || job.timeouts > policy.retries;
    if (may_be_queued && !is_last) {
        attempt.deadline = std::min(context_.now + policy.timeout, attempt.listen_until);
        attempts_.emplace(tid, attempt);
    } else if (health_ == SaHealth::down) {
        finish(attempt, Cause::sa_down);
    } else if (is_last) {
        finish(attempt, Cause::sa_timeout);
    } else {
        superseded_.emplace(tid, attempt);
        retry(attempt.job, job);
    }
}

// One unanswered query may be the fault of its destination. The SA counts as down only when a probe
// goes unanswered.
void SaScheduler::on_silence(const Attempt& attempt)
{
    if (probe_ != attempt.job) {
        if (health_ != SaHealth::down && !probe_)
            next_probe_ = context_.now;
        return;
    }
    health_ = SaHealth::down;
    // Probes back off, because an SA that seems dead may be overloaded, and the probes of 10,000
    // nodes add to its load.
    next_frequent_probe_ = context_.back_off(first_probe_interval, failed_probes_, 2);
    const unsigned doublings =
        std::min(failed_probes_++ / probes_per_doubling, max_probe_doublings);
    next_probe_ = context_.now + (next_frequent_probe_ - context_.now) * (1 << doublings);
    for (auto& waiting : queues_)
        while (!waiting.empty())
            finish({.job = waiting.pop(), .sent = context_.now}, Cause::sa_down);
}

size_t SaScheduler::in_flight(Priority priority) const
{
    return static_cast<size_t>(std::ranges::count_if(
        attempts_, [&](const auto& item) { return item.second.priority == priority; }));
}

// A port's only path query is never delayed, unless the SA has answered BUSY to it. With no daemon
// that query would have gone out at once too, so a delay would spare the SA nothing.
Time SaScheduler::paths_resume_at() const
{
    const size_t retries = queued(Priority::retry);
    const bool is_lone = queued(Priority::waiting) + retries == 1 &&
                         in_flight(Priority::waiting) + in_flight(Priority::retry) == 0;
    if (is_lone)
        return retries > 0 ? paused_until_ : Time::min();
    return std::max({paused_until_, held_until_, gap_ends_});
}

std::optional<SaScheduler::Priority> SaScheduler::next_priority() const
{
    if (queued() == 0 || attempts_.size() >= window())
        return std::nullopt;
    if (queued(Priority::control) > 0 && context_.now >= paused_until_)
        return Priority::control;
    if (context_.now < paths_resume_at())
        return std::nullopt;

    // Retries get half the window at most, and background work leaves one place in it free. That
    // way neither keeps a new request waiting. Either may fill a window of one.
    if (queued(Priority::retry) > 0 && in_flight(Priority::retry) < std::max(window() / 2, 1U))
        return Priority::retry;
    if (queued(Priority::waiting) > 0)
        return Priority::waiting;
    if (queued(Priority::background) > 0 && attempts_.size() + 1 < std::max(window(), 2U))
        return Priority::background;
    return std::nullopt;
}

void SaScheduler::dispatch(Epoch epoch)
{
    // A probe may exceed the window, which the overdue queries may have filled.
    if (probe_ && is_queued(*probe_) && context_.now >= paused_until_ &&
        attempts_.size() < context_.policy.sa.max_window) {
        queue(Priority::control).remove(jobs_.at(*probe_).position.value());
        send(*probe_, epoch);
    }
    while (const auto priority = next_priority())
        send(queue(*priority).pop(), epoch);
}

void SaScheduler::send(JobId id, Epoch epoch)
{
    const SaPolicy& policy = context_.policy.sa;
    Job& job = jobs_.at(id);
    job.position.reset();

    const Time now = context_.now;
    job.first_sent = std::min(job.first_sent, now);

    const int factor = is_bulk(job.query) ? bulk_timeout_factor : 1;
    const Duration timeout = context_.jitter(policy.timeout * factor, 0.85, 1);
    Time overdue = Time::max();
    Duration listen_time = timeout;
    // The last attempt at a path never counts as overdue, so it gets the whole timeout.
    const bool is_last_path_attempt = is_single_path(job.query) && job.timeouts >= policy.retries;
    if (probe_ != id && !is_bulk(job.query) && !is_last_path_attempt) {
        const Duration overdue_delay = std::max(2 * window_.latency(now), min_overdue_delay);
        overdue = now + std::min(overdue_delay * (1 << std::min(job.timeouts, 8U)),
                                 std::max(timeout / 2, 2 * window_.latency(now)));
        listen_time += policy.timeout * (policy.retries - std::min(job.timeouts, policy.retries));
    }

    const sa::Tid tid{++last_tid_};
    attempts_.emplace(
        tid, Attempt{id, job.priority, now, overdue, now + timeout, now + listen_time, epoch});
    context_.out.sa_sends.push_back({port_, tid, job.query, listen_time});
    ++stats_.sent.at(job.query.index());
    context_.stats.savings.count_sent(job.query);
    if (const PathQuery* query = path_query_in(job.query))
        context_.stats.count(EndpointId{port_, query->pkey.partition()}, acm::Counter::route_query);
}

Time SaScheduler::earliest_answer(size_t ahead) const
{
    // The forecast ignores hold_paths(), because the bulk reply may end the hold at any moment.
    const Time first_send = std::min(paths_resume_at(), std::max(paused_until_, gap_ends_));
    return std::max(context_.now, first_send) +
           window_.time_to_answer(ahead + in_flight(), context_.now, context_.policy.sa);
}

bool SaScheduler::is_slower_than(Duration limit) const
{
    const Time now = context_.now;
    const bool has_gone_silent =
        health_ == SaHealth::down || std::ranges::any_of(attempts_, [&](const auto& item) {
            const Attempt& attempt = item.second;
            return attempt.sent >= last_reply_at_ && now - attempt.sent >= limit &&
                   (probe_ == attempt.job || is_single_path(jobs_.at(attempt.job).query));
        });
    return has_gone_silent || paths_resume_at() > now + limit ||
           earliest_answer(queued(Priority::waiting)) > now + limit;
}

size_t SaScheduler::queued() const
{
    return jobs_.size() - attempts_.size();
}

Time SaScheduler::next_deadline() const
{
    Time next = probe_ ? Time::max() : next_probe_;
    for (const auto& [tid, attempt] : attempts_)
        next = std::min({next, attempt.deadline,
                         attempt.overdue > context_.now ? attempt.overdue : Time::max()});
    if (queued() > 0)
        for (const Time until : {paused_until_, held_until_, gap_ends_})
            if (until > context_.now)
                next = std::min(next, until);
    return next;
}

} // namespace ibr
