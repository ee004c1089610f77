// SPDX-License-Identifier: MIT
#pragma once

#include "context.hpp"
#include "fair_queue.hpp"
#include "sa/sa_window.hpp"

#include <utility>

namespace ibr {

// Counts a port's invalidations. A reply bears the epoch in which its query was sent.
enum class Epoch : uint64_t {};

enum class JobId : uint64_t {};

enum class SaHealth : uint8_t { unknown, up, down };

struct SaResult {
    JobId job{};
    sa::Query query;
    Cause cause = Cause::none; // no_path stands for any "no such record"
    decltype(sa::Reply::body) body;
    Time asked{}; // the SA's word is no older than this
    Epoch epoch{};
    bool met_busy = false; // whether any of its attempts did
    // It got no reply, although the SA answered every path query meanwhile, and some later query.
    bool was_ignored = false;
};

// Everything that one port asks of the SA goes through here: order, window, retries and health.
class SaScheduler {
public:
    enum class Priority : uint8_t { control, retry, waiting, background };

    SaScheduler(Context& context, PortId port) : context_(context), port_(port) {}

    // Each job ends in one result, unless it is withdrawn.
    JobId submit(const sa::Query& query, Priority priority, Owner owner = Owner::daemon);
    // A client now waits for the job.
    void promote(JobId id, Owner owner);
    // False if an attempt is in flight: that one still gives a result, but is not repeated.
    bool withdraw(JobId id);

    void on_reply(sa::Reply reply);
    // There may be another SA now, so what we knew of the last one no longer counts.
    void reset_for_new_sa();
    // An SA that is down is probed until then. After that its health is unknown.
    void keep_probing(Time until) { probe_until_ = std::max(probe_until_, until); }
    // Somebody needs to know whether an SA that is down is back, so its probes must not thin out.
    void probe_often();
    // Single path queries wait until then, because a table may answer them.
    void hold_paths(Time until) { held_until_ = until; }

    void expire();
    void dispatch(Epoch epoch);
    std::vector<SaResult> take_results() { return std::exchange(results_, {}); }
    [[nodiscard]] Time next_deadline() const;

    [[nodiscard]] SaHealth health() const { return health_; }
    [[nodiscard]] Time last_heard() const { return last_heard_; }
    [[nodiscard]] std::optional<Duration> latency() const { return window_.smoothed_latency(); }
    [[nodiscard]] const SaWindow& pace() const { return window_; }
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
    // The soonest that a path query can be answered, if so many waiting ones go before it.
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
        // From then on it counts as lost, if the SA has answered a later query. A queue delays a
        // later query as much, and a second copy of this one would only make the queue longer.
        Time overdue;
        Time deadline;
        Time last_chance; // when the kernel stops passing on a reply to it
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
    [[nodiscard]] std::optional<Priority> next_turn() const;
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
    // Taken for lost. A reply still counts: OpenSM answers a probe even while paths wait for a
    // lock.
    std::map<sa::Tid, Attempt> superseded_;
    std::vector<SaResult> results_;
    uint64_t last_job_ = 0;
    uint32_t last_tid_ = 0;

    Time held_until_ = Time::min();
    Time gap_ends_ = Time::min();
    Time paused_until_ = Time::min();
    unsigned busy_streak_ = 0;

    SaHealth health_ = SaHealth::unknown;
    Time last_heard_ = Time::min();
    Time newest_answered_ = Time::min(); // when the latest query to get a reply was sent
    Time last_overload_ = Time::min();   // a BUSY, or a lost path query or probe
    Time reset_at_ = Time::min();
    std::optional<JobId> probe_;
    Time next_probe_ = Time::max();
    Time next_frequent_probe_ = Time::max();
    Time probe_until_ = Time::min();
    unsigned failed_probes_ = 0;
};

} // namespace ibr
