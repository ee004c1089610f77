// SPDX-License-Identifier: MIT
// Queues, sends and repeats one port's queries to the SA, and tracks whether the SA is alive.
#pragma once

#include "context.hpp"
#include "fair_queue.hpp"
#include "sa/sa_window.hpp"

#include <utility>

namespace ibr {

// A port's epoch counts its invalidations. Each result carries the epoch in which its query was
// sent, so that a late reply cannot undo an invalidation.
enum class Epoch : uint64_t {};

// A job is one query, from its submission to its result. Each time that it is sent is an attempt.
enum class JobId : uint64_t {};

enum class SaHealth : uint8_t { unknown, up, down };

struct SaResult {
    JobId job{};
    sa::Query query;
    Cause cause = Cause::none; // no_path stands for any "no such record"
    decltype(sa::Reply::body) body;
    Time asked{}; // when the attempt was sent, so the answer is no older than this
    Epoch epoch{};
    bool got_busy = false; // the SA answered BUSY to one of the attempts
    // The query got no reply, although the SA answered a later query and every path query
    // meanwhile. The SA may have dropped it on purpose.
    bool was_ignored = false;
};

// Every query of a port goes through its scheduler. docs/sa-load.md describes the rules.
//
// A probe is a ClassPortInfo query that tests whether the SA is alive. The scheduler sends one when
// a reply is overdue, and at intervals while the SA is down.
class SaScheduler {
public:
    // The most urgent comes first. `control` is for everything but single path queries. `waiting`
    // is a path query that a client waits for, and `retry` is a later attempt at one. `background`
    // is a refresh or a prefetch.
    enum class Priority : uint8_t { control, retry, waiting, background };

    SaScheduler(Context& context, PortId port) : context_(context), port_(port) {}

    // Each job ends in one result, unless it is withdrawn.
    JobId submit(const sa::Query& query, Priority priority, Owner owner = Owner::daemon);
    // Raises the job's priority, because a client of this owner now waits for it.
    void promote(JobId id, Owner owner);
    // Returns false if an attempt is in flight. The job then still gives a result, but it is not
    // sent again.
    bool withdraw(JobId id);

    void on_reply(sa::Reply reply);
    // Forgets the SA's health and speed, because another SA may have taken over.
    void reset_for_new_sa();
    // Keeps probing an SA that is down until this time. After that, its health is unknown.
    void keep_probing(Time until) { probe_until_ = std::max(probe_until_, until); }
    // Returns to frequent probes of an SA that is down, because a client needs to know promptly
    // when it is back.
    void probe_frequently();
    // Holds single path queries until this time, because a bulk query may answer them.
    void hold_paths(Time until) { held_until_ = until; }

    void expire();
    void dispatch(Epoch epoch);
    std::vector<SaResult> take_results() { return std::exchange(results_, {}); }
    [[nodiscard]] Time next_deadline() const;

    [[nodiscard]] SaHealth health() const { return health_; }
    [[nodiscard]] Time last_reply_at() const { return last_reply_at_; }
    [[nodiscard]] std::optional<Duration> latency() const { return window_.smoothed_latency(); }
    [[nodiscard]] const SaWindow& congestion() const { return window_; }
    [[nodiscard]] bool is_queued(JobId id) const
    {
        const auto job = jobs_.find(id);
        return job != jobs_.end() && job->second.position;
    }
    [[nodiscard]] bool awaits(sa::Tid tid) const
    {
        return attempts_.contains(tid) || superseded_.contains(tid);
    }
    [[nodiscard]] bool awaits_any() const { return !attempts_.empty() || !superseded_.empty(); }
    // The earliest time at which a path query can be answered, if `ahead` queued ones go before it.
    [[nodiscard]] Time earliest_answer(size_t ahead) const;
    // Whether there is a sign that a path query made now would take longer than this.
    [[nodiscard]] bool is_slower_than(Duration limit) const;
    [[nodiscard]] unsigned window() const { return window_.size(context_.policy.sa); }
    [[nodiscard]] size_t in_flight() const { return attempts_.size(); }
    [[nodiscard]] size_t queued() const;
    [[nodiscard]] size_t queued(Priority priority) const { return queue(priority).size(); }
    [[nodiscard]] const SaStats& stats() const { return stats_; }
    SaStats& stats() { return stats_; }

private:
    struct Job {
        sa::Query query;
        Priority priority{};
        Owner owner{};
        std::optional<FairQueue<JobId>::Position> position; // nothing while it is in flight
        Time first_sent = Time::max();
        unsigned timeouts = 0;
        unsigned busy_replies = 0;
        bool abandoned = false;
    };

    struct Attempt {
        JobId job{};
        Priority priority{};
        Time sent;
        // From this time on, the attempt counts as lost if the SA has answered a later query.
        // Otherwise it may be in the SA's queue, which a second copy would only make longer.
        Time overdue;
        Time deadline;
        Time listen_until; // when the kernel stops passing on a reply to it
        Epoch epoch{};
    };

    FairQueue<JobId>& queue(Priority priority) { return queues_.at(static_cast<size_t>(priority)); }
    [[nodiscard]] const FairQueue<JobId>& queue(Priority priority) const
    {
        return queues_.at(static_cast<size_t>(priority));
    }

    void enqueue(JobId id, Job& job, Priority priority);
    [[nodiscard]] size_t in_flight(Priority priority) const;
    [[nodiscard]] Time paths_resume_at() const;
    [[nodiscard]] std::optional<Priority> next_priority() const;
    [[nodiscard]] bool is_overtaken(const Attempt& attempt) const;
    [[nodiscard]] bool wants_probe() const;
    void send(JobId id, Epoch epoch);
    SaResult& finish(const Attempt& attempt, Cause cause);
    Attempt take_attempt(sa::Tid tid);
    Job remove_job(JobId id);
    void retry(JobId id, Job& job);
    void on_busy(const Attempt& attempt);
    void on_timeout(sa::Tid tid, Attempt attempt);
    void on_silence(const Attempt& attempt);

    Context& context_;
    PortId port_;
    SaWindow window_;
    SaStats stats_;

    std::map<JobId, Job> jobs_;
    std::array<FairQueue<JobId>, 4> queues_;
    std::map<sa::Tid, Attempt> attempts_;
    // Attempts that counted as lost, and whose jobs were queued again. A reply to one is still
    // used, because OpenSM answers a probe even while path queries wait for a lock.
    std::map<sa::Tid, Attempt> superseded_;
    std::vector<SaResult> results_;
    uint64_t last_job_ = 0;
    uint32_t last_tid_ = 0;

    Time held_until_ = Time::min();   // by hold_paths()
    Time gap_ends_ = Time::min();     // see SaWindow::query_gap()
    Time paused_until_ = Time::min(); // after a BUSY
    unsigned busy_streak_ = 0;

    SaHealth health_ = SaHealth::unknown;
    Time last_reply_at_ = Time::min();
    Time newest_answered_ = Time::min(); // when the latest query to get a reply was sent
    Time last_overload_ = Time::min();   // the last BUSY, lost path query or lost probe
    Time reset_at_ = Time::min();
    std::optional<JobId> probe_;
    Time next_probe_ = Time::max();
    Time next_frequent_probe_ = Time::max();
    Time probe_until_ = Time::min();
    unsigned failed_probes_ = 0;
};

} // namespace ibr
