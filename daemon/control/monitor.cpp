// SPDX-License-Identifier: MIT
// Feeds the monitors, and counts the lines that they lose.
#include "monitor.hpp"

#include "describe.hpp"

#include <utility>

namespace ibr::control {
namespace {

// Describing a request costs more than answering it, and any user may monitor.
constexpr unsigned requests_per_second = 5'000;

double unix_time()
{
    return to_seconds(std::chrono::system_clock::now().time_since_epoch());
}

RequestItem request_item(const Resolver& resolver, const Request& request, const Outcome& outcome)
{
    return {.time = unix_time(),
            .from = request.owner == Owner::kernel ? "kernel" : "client",
            .left_to_kernel = is_left_to_kernel(outcome.cause),
            .lookup = {describe_lookup(resolver, request, outcome)}};
}

EventItem event_item(const Event& event)
{
    return {.time = unix_time(),
            .level = std::string(to_string(event.level)),
            .port = event.port.empty() ? std::nullopt : std::optional(event.port),
            .text = printable(event.text)};
}

} // namespace

class MonitorFeed::Monitor : public Task {
public:
    Monitor(MonitorFeed& feed, Output& out) : feed_(feed), out_(out)
    {
        feed_.monitors_.push_back(this);
        feed_.dispatcher_.set_observer([&feed](const Request& request, const Outcome& outcome) {
            feed.observe(request, outcome);
        });
        out_.add(item_line<MonitorCommand>(StartItem{unix_time()}));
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
        return after_next_event;
    }

    [[nodiscard]] bool has_room() const { return out_.has_room(); }
    void count_lost_line() { ++lost_; }
    void add(std::string_view line)
    {
        report_lost_lines();
        out_.add(line);
    }

private:
    void report_lost_lines()
    {
        if (lost_ > 0)
            out_.add(item_line<MonitorCommand>(LostItem{unix_time(), std::exchange(lost_, 0)}));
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
            monitor->count_lost_line();
            continue;
        }
        if (line.empty())
            line = item_line<MonitorCommand>(describe());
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
            monitor->count_lost_line();
        return;
    }
    if (const Time now = dispatcher_.resolver().now(); now >= quota_ends_) {
        quota_ends_ = now + std::chrono::seconds(1);
        quota_ = requests_per_second;
    }
    --quota_;
    publish([&] { return request_item(dispatcher_.resolver(), request, outcome); });
}

void MonitorFeed::announce(const Event& event)
{
    publish([&] { return event_item(event); });
}

} // namespace ibr::control
