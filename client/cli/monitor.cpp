// SPDX-License-Identifier: MIT
// The `monitor` command: it prints a line for each request and each event.
#include "control_client.hpp"
#include "formatting.hpp"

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

std::string monitor_line(const RequestItem& request)
{
    const Lookup& lookup = request.lookup;
    const std::string result =
        lookup.path ? path_summary(*lookup.path)
                    : styled(lookup.outcome, is_failure(request) ? Style::bad : Style::good);
    std::string how = lookup.cached ? "cached" : duration_text(lookup.elapsed_seconds);
    if (lookup.stale)
        how = styled("stale", Style::warning);
    return with_time(request.time, fmt::format("{} {}: {} ({})", printable(request.from),
                                               printable(lookup.destination), result, how));
}

} // namespace

Exit run(const Options& options, const MonitorCommand& command)
{
    call(options, command, [&](const ItemOf<MonitorCommand>& item) {
        const auto* request = std::get_if<RequestItem>(&item.value);
        if (options.failures && request && !is_failure(*request))
            return;
        if (options.json)
            print(item.original.text + '\n');
        else
            print(std::visit([](const auto& one) { return monitor_line(one); }, item.value));
        flush_output();
    });
    return Exit::success;
}

} // namespace ibr::cli
