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

Omittable<ClientIds> ids_of(const ClientIdentity* client)
{
    if (!client)
        return {};
    ClientIds ids{.connected = to_seconds(client->connected.time_since_epoch())};
    if (client->user)
        ids.uid = *client->user;
    if (client->pid != 0)
        ids.pid = static_cast<unsigned>(client->pid);
    if (client->socket_inode != 0)
        ids.socket_inode = client->socket_inode;
    return ids;
}

RequestItem request_item(const Resolver& resolver, const Request& request, const Outcome& outcome,
                         const ClientIdentity* client)
{
    return {.time = unix_time(),
            .from = request.owner == Owner::kernel ? "kernel" : "client",
            .left_to_kernel = is_left_to_kernel(outcome.cause),
            .lookup = {describe_lookup(resolver, request, outcome)},
            .client = ids_of(client)};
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
    Monitor(MonitorFeed& feed, Output& out, const ClientIdentity& viewer)
        : feed_(feed), out_(out), user_(viewer.user.value()), sees_all_(is_privileged(user_))
    {
        feed_.monitors_.push_back(this);
        feed_.dispatcher_.set_observer([&feed](const Request& request, const Outcome& outcome) {
            feed.observe(request, outcome);
        });
        out_.add(item_line<MonitorCommand>(StartItem{unix_time(), ids_of(&viewer)}));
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
    [[nodiscard]] bool may_see(const ClientIdentity& client) const
    {
        return sees_all_ || client.user == user_;
    }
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
    uid_t user_;
    bool sees_all_;
    uint64_t lost_ = 0;
};

std::unique_ptr<Task> MonitorFeed::subscribe(Output& out, Owner viewer)
{
    return std::make_unique<Monitor>(*this, out, *dispatcher_.client_of(viewer));
}

// describe() gets the client, or null for the monitors that may not see it.
template <typename Describe>
void MonitorFeed::publish(const ClientIdentity* client, Describe describe)
{
    std::string with_client;
    std::string without_client;
    for (Monitor* monitor : monitors_) {
        if (!monitor->has_room()) {
            monitor->count_lost_line();
            continue;
        }
        const bool shows_client = client && monitor->may_see(*client);
        std::string& line = shows_client ? with_client : without_client;
        if (line.empty())
            line = item_line<MonitorCommand>(describe(shows_client ? client : nullptr));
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
    publish(dispatcher_.client_of(request.owner), [&](const ClientIdentity* client) {
        return request_item(dispatcher_.resolver(), request, outcome, client);
    });
}

void MonitorFeed::announce(const Event& event)
{
    publish(nullptr, [&](const ClientIdentity*) { return event_item(event); });
}

} // namespace ibr::control
