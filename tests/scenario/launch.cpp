// SPDX-License-Identifier: MIT
#include "launch.hpp"

#include "requests/deadline_forecast.hpp"
#include "subnet.hpp"

#include <deque>
#include <memory>
#include <queue>
#include <utility>

namespace ibr::scenario {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Duration round_trip = 50us;
constexpr Duration start_spread = 1s;
constexpr Duration give_up = 24h;

// `warm` has this many requests outstanding, and replaces each that is answered or refused.
constexpr size_t outstanding = 1'024;

// The scheduler never uses this one.
constexpr sa::Tid kernel_tid{};

// OpenSM's rule: it drops a query only if the last one that it took up had waited too long. So it
// takes in all that comes in the first ten seconds of an overload, and answers it, wanted or not.
class SaQueue {
public:
    // When the reply arrives, unless the query is dropped.
    std::optional<Time> admit(Time now, Duration cost, bool may_drop)
    {
        for (; !waiting_.empty() && waiting_.front().begins <= now; waiting_.pop_front())
            last_wait_ = waiting_.front().wait;
        if (may_drop && waiting_.size() > 1 && last_wait_ > max_msg_fifo_timeout)
            return std::nullopt;
        const Time begins = std::max(now, free_at_);
        waiting_.push_back({begins, begins - now});
        longest_wait_ = std::max(longest_wait_, begins - now);
        free_at_ = begins + cost;
        return free_at_ + round_trip;
    }

    [[nodiscard]] Duration longest_wait() const { return longest_wait_; }

private:
    static constexpr Duration max_msg_fifo_timeout = 10s;

    struct Entry {
        Time begins;
        Duration wait;
    };

    std::deque<Entry> waiting_;
    Time free_at_ = start_time;
    Duration last_wait_{};
    Duration longest_wait_{};
};

// What a daemon asks of the SA while its client wants every path. It has no cache or requests,
// which would not fit in memory, so it only counts its answers.
class Node {
public:
    Node(const PortInfo& port, size_t peers, size_t programs, uint64_t seed)
        : port_(port), scheduler_(context_, our_port), planner_(context_, scheduler_, port),
          peers_(peers), programs_(programs)
    {
        context_.random.seed(seed);
        next_round_ = start_time + context_.jitter(start_spread, 0, 1);

        // The daemon has been running since long before the job.
        context_.now = start_time - 1h;
        scheduler_.submit(sa::GetClassPortInfo{}, SaScheduler::Priority::control);
        scheduler_.dispatch({});
        context_.now += round_trip;
        scheduler_.on_reply({.tid = std::exchange(context_.out.sa_sends, {}).front().tid});
        scheduler_.take_results();
    }

    std::vector<SaSend> turn(Time now, std::optional<sa::Reply> reply)
    {
        context_.now = now;
        if (reply && reply->tid == kernel_tid) {
            --left_to_kernel_;
            ++answered_;
        } else if (reply) {
            scheduler_.on_reply(std::move(*reply));
        }
        scheduler_.keep_probing(Time::max());
        scheduler_.expire();
        for (const SaResult& result : scheduler_.take_results())
            complete(result);
        if (is_done())
            return {};

        if (programs_ > 0)
            serve_kernel();
        else
            serve_warm();
        scheduler_.dispatch({});
        return std::exchange(context_.out.sa_sends, {});
    }

    [[nodiscard]] bool is_done() const { return answered_ >= peers_; }
    [[nodiscard]] Time next_deadline() const
    {
        return std::min(next_round_, scheduler_.next_deadline());
    }

private:
    [[nodiscard]] PathQuery query_for(size_t peer) const
    {
        return {
            {.dgid = gid_of(peer), .sgid = port_.gid(), .reversible = true, .pkey = default_pkey}};
    }

    [[nodiscard]] bool is_sa_down() const { return scheduler_.health() == SaHealth::down; }

    JobId ask_for_path()
    {
        return scheduler_.submit(sa::GetPath{query_for(1)}, SaScheduler::Priority::waiting);
    }

    void serve_warm()
    {
        if (context_.now >= next_round_) {
            next_round_ = context_.now + context_.policy.request_timeout;
            // Once it has gone round, one miss keeps the burst alive as well as a thousand.
            miss(misses_ < peers_ ? outstanding : 1);
        }
        while (!is_sa_down() && scheduler_.queued(SaScheduler::Priority::waiting) <
                                    std::max(scheduler_.window(), 2U))
            ask_for_path();
    }

    void leave_to_kernel()
    {
        ++left_to_kernel_;
        context_.out.sa_sends.push_back({our_port, kernel_tid, sa::GetPath{}});
    }

    void serve_kernel()
    {
        const Time now = context_.now;
        while (waiting_.size() + left_to_kernel_ < std::min(programs_, peers_ - answered_)) {
            if (is_sa_down())
                leave_to_kernel();
            else
                waiting_.emplace(ask_for_path(), now);
            miss(1);
        }

        size_t ahead = 0;
        const auto is_hopeless = [&](JobId job, Time since) {
            if (!scheduler_.is_queued(job) || !scheduler_.congestion().is_slow(now))
                return false;
            const auto before_bulk = planner_.answers_before_bulk_query(query_for(1));
            return scheduler_.earliest_answer(std::min(ahead++, before_bulk.value_or(SIZE_MAX))) >
                   DeadlineForecast::kernel_limit(scheduler_.congestion(), since, now);
        };
        for (auto request = waiting_.begin(); request != waiting_.end();) {
            const auto [job, since] = *request;
            if (now < since + kernel_timeout && !is_hopeless(job, since)) {
                ++request;
                continue;
            }
            scheduler_.withdraw(job);
            request = waiting_.erase(request);
            leave_to_kernel();
        }
        next_round_ = waiting_.empty() ? Time::max() : waiting_.begin()->second + kernel_timeout;
    }

    void miss(size_t count)
    {
        for (; count > 0 && !is_sa_down(); --count)
            planner_.note_miss(query_for(1 + misses_++ % peers_));
    }

    void complete(const SaResult& result)
    {
        planner_.complete(result);
        const bool is_answer = result.cause == Cause::none;
        if (is_answer && std::holds_alternative<sa::GetBulkPaths>(result.query)) {
            answered_ = peers_;
        } else if (waiting_.erase(result.job) > 0) {
            if (is_answer)
                ++answered_;
            else
                leave_to_kernel();
        } else if (is_answer && programs_ == 0 &&
                   std::holds_alternative<sa::GetPath>(result.query)) {
            ++answered_;
            miss(1);
        }
    }

    const PortInfo& port_;
    Context context_;
    SaScheduler scheduler_;
    BulkPlanner planner_;
    size_t peers_;
    size_t programs_;
    std::map<JobId, Time> waiting_; // the kernel's requests, and since when
    size_t left_to_kernel_ = 0;
    size_t misses_ = 0;
    size_t answered_ = 0;
    Time next_round_;
};

class Launch {
public:
    explicit Launch(const LaunchPlan& plan)
        : plan_(plan), subnet_(plan.nodes), port_(subnet_.port_info()),
          running_(std::min(plan.nodes, plan.sample)),
          scale_(static_cast<double>(plan.nodes) / static_cast<double>(running_)),
          alarm_times_(running_, Time::max())
    {
        for (size_t index = 0; index < running_; ++index) {
            nodes_.push_back(std::make_unique<Node>(port_, plan.nodes - 1, plan.programs, index));
            set_alarm(index);
        }
    }

    LaunchResult run()
    {
        while (running_ > 0 && now_ < start_time + give_up) {
            if (alarms_.empty() ||
                (!replies_.empty() && replies_.front().arrival <= alarms_.top().first))
                deliver();
            else
                ring();
        }
        result_.sampled = nodes_.size();
        result_.finished = running_ == 0;
        result_.seconds = Seconds(now_ - start_time).count();
        result_.longest_wait_seconds = Seconds(sa_.longest_wait()).count();
        return result_;
    }

private:
    using Alarm = std::pair<Time, size_t>;

    struct Delivery {
        Time arrival;
        size_t node;
        sa::Reply reply;
    };

    void deliver()
    {
        Delivery delivery = std::move(replies_.front());
        replies_.pop_front();
        now_ = delivery.arrival;
        turn(delivery.node, std::move(delivery.reply));
    }

    void ring()
    {
        const auto [time, index] = alarms_.top();
        alarms_.pop();
        if (time != alarm_times_[index])
            return;
        alarm_times_[index] = Time::max();
        now_ = time;
        turn(index, std::nullopt);
    }

    void set_alarm(size_t index)
    {
        const Time time = std::max(now_, nodes_[index]->next_deadline());
        if (time < alarm_times_[index])
            alarms_.emplace(alarm_times_[index] = time, index);
    }

    void turn(size_t index, std::optional<sa::Reply> reply)
    {
        std::unique_ptr<Node>& node = nodes_[index];
        if (!node)
            return;
        for (const SaSend& send : node->turn(now_, std::move(reply)))
            ask_sa(index, send);
        if (node->is_done()) {
            node.reset();
            --running_;
        } else {
            set_alarm(index);
        }
    }

    void ask_sa(size_t index, const SaSend& send)
    {
        const bool is_bulk = std::holds_alternative<sa::GetBulkPaths>(send.query);
        const double rows = is_bulk ? static_cast<double>(plan_.nodes) : 0;
        const Seconds cost{scale_ * (plan_.query_us + rows * plan_.row_us) / 1e6};
        result_.queries += scale_;
        result_.kernel_queries += send.tid == kernel_tid ? scale_ : 0;
        result_.bulk_queries += is_bulk ? scale_ : 0;

        const bool is_for_paths = is_bulk || std::holds_alternative<sa::GetPath>(send.query);
        // The kernel gets the benefit of the doubt: it loses no query, and waits however long.
        if (const auto arrival =
                sa_.admit(now_, std::chrono::duration_cast<Duration>(cost), send.tid != kernel_tid))
            replies_.push_back({*arrival, index,
                                is_for_paths ? sa::Reply{.tid = send.tid} : subnet_.answer(send)});
    }

    LaunchPlan plan_;
    Subnet subnet_;
    PortInfo port_;
    size_t running_;
    double scale_;
    std::vector<std::unique_ptr<Node>> nodes_; // null once done
    std::vector<Time> alarm_times_;            // any other alarm of that node is void
    std::priority_queue<Alarm, std::vector<Alarm>, std::greater<>> alarms_;
    SaQueue sa_;
    std::deque<Delivery> replies_;
    Time now_ = start_time;
    LaunchResult result_;
};

} // namespace

LaunchResult simulate_launch(const LaunchPlan& plan)
{
    return Launch(plan).run();
}

} // namespace ibr::scenario
