// SPDX-License-Identifier: MIT
#include "monitor.hpp"

#include "replies.hpp"

#include <utility>

namespace ibr::control {
namespace {

// Describing a request costs more than answering it, and any user may monitor.
constexpr unsigned requests_per_second = 5'000;

} // namespace

class MonitorFeed::Monitor : public Task {
public:
    Monitor(MonitorFeed& feed, Output& out) : feed_(feed), out_(out)
    {
        feed_.monitors_.push_back(this);
        feed_.dispatcher_.set_observer([&feed](const Request& request, const Outcome& outcome) {
            feed.observe(request, outcome);
        });
        out_.add(reply::monitoring());
    }

    ~Monitor() override
    {
        std::erase(feed_.monitors_, this);
        if (feed_.monitors_.empty())
            feed_.dispatcher_.set_observer({});
    }

    Time step() override
    {
        if (lost_ > 0 && feed_.is_over_quota())
            return feed_.quota_ends_;
        report_lost_lines();
        return on_news;
    }

    [[nodiscard]] bool has_room() const { return out_.has_room(); }
    void lose() { ++lost_; }
    void add(std::string_view line)
    {
        report_lost_lines();
        out_.add(line);
    }

private:
    void report_lost_lines()
    {
        if (lost_ > 0)
            out_.add(reply::lost(std::exchange(lost_, 0)));
    }

    MonitorFeed& feed_;
    Output& out_;
    uint64_t lost_ = 0;
};

std::unique_ptr<Task> MonitorFeed::subscribe(Output& out)
{
    return std::make_unique<Monitor>(*this, out);
}

template <typename Describe>
void MonitorFeed::publish(Describe describe)
{
    std::string line;
    for (Monitor* monitor : monitors_) {
        if (!monitor->has_room()) {
            monitor->lose();
            continue;
        }
        if (line.empty())
            line = describe();
        monitor->add(line);
    }
}

bool MonitorFeed::is_over_quota() const
{
    return quota_ == 0 && dispatcher_.resolver().now() < quota_ends_;
}

void MonitorFeed::observe(const Request& request, const Outcome& outcome)
{
    if (is_over_quota()) {
        for (Monitor* monitor : monitors_)
            monitor->lose();
        return;
    }
    if (const Time now = dispatcher_.resolver().now(); now >= quota_ends_) {
        quota_ends_ = now + std::chrono::seconds(1);
        quota_ = requests_per_second;
    }
    --quota_;
    publish([&] { return reply::request(dispatcher_.resolver(), request, outcome); });
}

void MonitorFeed::announce(const Event& event)
{
    publish([&] { return reply::event(event); });
}

} // namespace ibr::control
