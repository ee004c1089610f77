// SPDX-License-Identifier: MIT
// The `monitor` command: it prints a line for each request and each event.
#include "bytes.hpp"
#include "control_client.hpp"
#include "formatting.hpp"
#include "requesters.hpp"

#include <fmt/chrono.h>

namespace ibr::cli {
namespace {

using namespace control;

bool is_failure(const RequestItem& request)
{
    return request.lookup.outcome != "success" && !request.left_to_kernel.value_or(false);
}

std::string with_time(double time, const std::string& text)
{
    const auto whole = static_cast<std::time_t>(time);
    std::tm local{};
    localtime_r(&whole, &local);
    const auto milliseconds = static_cast<int>((time - static_cast<double>(whole)) * 1000);
    return styled(fmt::format("{:%T}.{:03}", local, milliseconds), Style::faint) + ' ' + text +
           '\n';
}

std::string monitor_line(const UnknownItem&)
{
    return {};
}

std::string monitor_line(const StartItem& start)
{
    return with_time(start.time, "monitoring; lookups that the shared table answers are not seen");
}

std::string monitor_line(const LostItem& lost)
{
    return with_time(lost.time, styled(fmt::format("{} lines lost", lost.count), Style::warning));
}

std::string monitor_line(const EventItem& event)
{
    return with_time(event.time, styled(event.port.value_or("-") + ": " + event.text,
                                        event.level == "warning" ? Style::warning : Style::bold));
}

// As in "ib_acme, PID 4711, user alice".
std::string requester_text(const RequestItem& request, const Requester& requester)
{
    if (request.from == "kernel")
        return "no process";
    if (!request.client)
        return "process not shown";
    std::vector<std::string> parts;
    if (requester.program)
        parts.push_back(*requester.program);
    parts.push_back(requester.pid ? fmt::format("PID {}", *requester.pid) : "PID unknown");
    if (const auto& uid = request.client->uid)
        parts.push_back("user " + requester.user.value_or(std::to_string(*uid)));
    return join(parts);
}

// The daemon's own text is kept, because it may have fields that this tool does not know.
std::string with_requester(const std::string& object, const Requester& requester)
{
    const std::string more = json::to_text(requester);
    return more == "{}" ? object : object.substr(0, object.rfind('}')) + ',' + more.substr(1);
}

std::string monitor_line(const RequestItem& request, const Requester& requester)
{
    const Lookup& lookup = request.lookup;
    const std::string result =
        lookup.path ? path_summary(*lookup.path)
                    : styled(lookup.outcome, is_failure(request) ? Style::bad : Style::good);
    std::string how = lookup.cached ? "cached" : duration_text(lookup.elapsed_seconds);
    if (lookup.stale)
        how = styled("stale", Style::warning);
    return with_time(request.time, fmt::format("{} {}: {} ({}) [{}]", printable(request.from),
                                               printable(lookup.destination), result, how,
                                               requester_text(request, requester)));
}

} // namespace

Exit run(const Options& options, const MonitorCommand& command)
{
    Requesters requesters;
    call(options, command, [&](const ItemOf<MonitorCommand>& item) {
        if (const auto* start = std::get_if<StartItem>(&item.value); start && start->client)
            requesters.set_own_ids(*start->client);
        const auto* request = std::get_if<RequestItem>(&item.value);
        if (options.failures && request && !is_failure(*request))
            return;
        const Requester requester =
            request && request->client ? requesters.find(*request->client) : Requester{};
        const auto line =
            Overloaded{[&](const RequestItem& one) { return monitor_line(one, requester); },
                       [](const auto& other) { return monitor_line(other); }};
        if (options.json)
            print(with_requester(item.original.text, requester) + '\n');
        else
            print(std::visit(line, item.value));
        flush_output();
    });
    return Exit::success;
}

} // namespace ibr::cli
