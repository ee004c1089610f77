// SPDX-License-Identifier: MIT
// The `status` command: it waits for health if asked to, and prints the daemon's state.
#include "control_client.hpp"
#include "formatting.hpp"

#include <thread>

namespace ibr::cli {
namespace {

using namespace control;

// Asks until the daemon is healthy or the time is up, and returns its last reply.
ResultOf<StatusCommand> wait_for_health(Options options, const StatusCommand& command)
{
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds pause(200);
    const auto deadline = Clock::now() + options.timeout;
    std::optional<ResultOf<StatusCommand>> last;
    for (;;) {
        const auto time_is_up = [&] { return Clock::now() + 2 * pause >= deadline; };
        try {
            last = call(options, command);
            if (last->value.healthy || time_is_up())
                return *last;
        } catch (const Failure& failure) {
            // The deadline may have cut this check short.
            if (Clock::now() >= deadline && last)
                return *last;
            if (failure.exit() != Exit::unreachable || time_is_up())
                throw;
            last.reset();
        }
        std::this_thread::sleep_for(pause);
        options.timeout =
            std::max(pause, std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
    }
}

Cell sa_state(const SaStatus& sa)
{
    if (sa.state == "up")
        return {sa.latency_seconds ? "answers in " + duration_text(*sa.latency_seconds) : "answers",
                Style::good};
    return {sa.silent_seconds
                ? "does not answer; last heard " + duration_text(*sa.silent_seconds) + " ago"
                : "does not answer",
            Style::bad};
}

std::string notices_text(const SaStatus& sa)
{
    std::string state = sa.notices;
    std::replace(state.begin(), state.end(), '_', ' ');
    return state;
}

const char* qos_text(const SaStatus& sa)
{
    if (!sa.supports_qos)
        return "unknown";
    return *sa.supports_qos ? "on" : "off";
}

void add_map(TextTable& table, const MapStatus& map)
{
    if (map.state == "off")
        return;
    if (map.state == "in_use")
        table.add({"map", {"in use", Style::good}});
    else
        table.add({"map",
                   {fmt::format("not in use ({}): {}", map.state, map.reason.value_or("-")),
                    map.state == "contradicted" ? Style::bad : Style::warning}});
    if (!map.lease)
        return;
    const LeaseStatus& lease = *map.lease;
    table.add({"", fmt::format("generation {}, {} old, {}; {} changed since the map was made",
                               lease.generation, duration_text(lease.age_seconds),
                               lease.remaining_seconds > 0
                                   ? duration_text(lease.remaining_seconds) + " left"
                                   : "lapsed",
                               count_text(lease.changed_ports, "port"))});
    table.add({"", fmt::format("{}; {} with the SA, {}", count_text(map.hits, "hit"),
                               count_text(map.comparisons, "comparison"),
                               count_text(map.mismatches, "mismatch", "mismatches"))});
}

void show_port(const PortStatus& port)
{
    print(fmt::format("\n{}: {}\n", styled(port.name, Style::bold),
                      port.active ? styled("active", Style::good)
                                  : styled("not active", Style::warning)));
    if (!port.active)
        return;
    const SaStatus& sa = port.sa;
    std::vector<std::string> groups(port.multicast_groups.size());
    std::ranges::transform(port.multicast_groups, groups.begin(),
                           [](const GroupStatus& group) { return to_string(group.mgid); });

    TextTable table("ll", "  ");
    table.add({"address", fmt::format("GID {}, LID {}, LMC {}, {:g} Gb/s", to_string(port.gid),
                                      raw(port.lid), port.lmc, port.rate_gbps)});
    table.add({"P_Keys", pkeys_text(port.pkeys, " ")});
    table.add({"SM", fmt::format("LID {}, QoS {}", raw(port.sm_lid), qos_text(sa))});
    table.add({"SA", sa_state(sa)});
    table.add({"queries",
               fmt::format("{} sent, {} timed out, {} busy; {} in flight (window {}), {} queued",
                           sa.queries, sa.timeouts, sa.busy, sa.in_flight, sa.window, sa.queued)});
    table.add({"notices", notices_text(sa)});
    if (sa.bulk.value_or("on") == "ignored")
        table.add({"bulk", "the SA ignores bulk queries, so none are sent"});
    table.add({"multicast", groups.empty() ? "no group joined" : join(groups, " ")});
    if (!port.verbs)
        table.add({"verbs", {"unavailable, so the port is polled", Style::warning}});
    table.add({"paths", fmt::format("{} cached, {} being looked up", port.paths, port.lookups)});
    if (port.map)
        add_map(table, *port.map);
    print(table.render());
}

// Lists the outcomes that have happened, as in "3 no_path, 1 deadline".
std::string outcomes_text(const Counts& outcomes)
{
    std::vector<std::string> parts;
    for (const auto& [name, count] : outcomes.by_name)
        if (count != 0)
            parts.push_back(fmt::format("{} {}", count, name));
    return join(parts);
}

// A request that is left to the kernel has not failed.
Counts failures_in(const StatusResult& status)
{
    const Counts left_to_kernel = status.librdmacm.value_or(LibrdmacmStatus{}).left_to_kernel;
    Counts failures = status.requests.outcomes;
    std::erase_if(failures.by_name, [&](const auto& outcome) {
        const auto is_same = [&](const auto& reason) { return reason.first == outcome.first; };
        return outcome.first == "success" || std::ranges::any_of(left_to_kernel.by_name, is_same);
    });
    return failures;
}

std::string librdmacm_mode(const LibrdmacmStatus& librdmacm)
{
    if (!librdmacm.enabled)
        return "does not see the daemon (server.librdmacm is false)";
    return librdmacm.strict ? "answered where the kernel would get the same path"
                            : "always answered (librdmacm.strict is false)";
}

uint64_t total_of(const Counts& counts)
{
    uint64_t total = 0;
    for (const auto& [name, count] : counts.by_name)
        total += count;
    return total;
}

// As in "5 lookups (3 kernel, 0 stock, 2 library); shared table hits are left out".
std::string by_client_text(const Counts& counts, std::string_view one, std::string_view many = {})
{
    std::vector<std::string> parts;
    for (const auto& [name, count] : counts.by_name)
        parts.push_back(fmt::format("{} {}", count, name));
    return fmt::format("{} ({}); shared table hits are left out",
                       count_text(total_of(counts), one, many), join(parts));
}

void add_savings(TextTable& table, const SavingsStatus& savings)
{
    const uint64_t sent = total_of(savings.sent);
    const std::string kinds = outcomes_text(savings.sent);
    table.add({"answered", by_client_text(savings.answered, "lookup")});
    table.add({"saved", by_client_text(savings.saved, "SA query", "SA queries")});
    table.add({"sent", count_text(sent, "SA query", "SA queries") +
                           (kinds.empty() ? "" : " (" + kinds + ")")});
    table.add({"net gain", fmt::format("{:.0f} ({} answered, less {} sent)", savings.net,
                                       total_of(savings.answered), sent)});
}

void show_daemon(const StatusResult& status)
{
    const RequestsStatus& requests = status.requests;
    const CacheStatus& cache = status.cache;
    const KernelStatus& kernel = status.kernel;
    print(fmt::format("{}: {}\n", styled("ibresolved " + status.version, Style::bold),
                      status.healthy ? styled("healthy", Style::good)
                                     : styled("unhealthy", Style::bad)));
    TextTable table("ll", "  ");
    for (const std::string& problem : status.problems)
        table.add({"problem", {problem, Style::bad}});
    table.add({"process  ",
               fmt::format("PID {}, up {}", status.pid, duration_text(status.uptime_seconds))});
    if (status.savings)
        add_savings(table, *status.savings);
    table.add({"clients", fmt::format("{} connected, {} turned away", status.clients.connected,
                                      status.clients.refused)});
    table.add({"kernel", kernel.serving ? fmt::format("{} answered, {} refused", kernel.answered,
                                                      kernel.refused)
                                        : "not served"});
    if (const uint64_t count = kernel.left_to_others.value_or(0); count != 0)
        table.add({"", fmt::format("{} left to another resolver", count)});
    table.add(
        {"requests", fmt::format("{} reached the daemon; {} answered at once, {} stale, {} waiting",
                                 requests.total, requests.cache_hits, requests.stale_answers,
                                 requests.waiting)});
    if (status.librdmacm) {
        table.add({"librdmacm", librdmacm_mode(*status.librdmacm)});
        if (const std::string text = outcomes_text(status.librdmacm->left_to_kernel); !text.empty())
            table.add({"", "left to the kernel: " + text});
    }
    if (const std::string text = outcomes_text(failures_in(status)); !text.empty())
        table.add({"failed", text});
    table.add({"paths", fmt::format("{} cached for up to {}; {} in the shared table", cache.paths,
                                    duration_text(cache.max_age_seconds), cache.shared_table)});
    table.add({"addresses", fmt::format("{} learned, {} being looked up, {} in the hosts file",
                                        cache.addresses, cache.address_lookups, cache.hosts)});
    print(table.render());
}

void show_status(const StatusResult& status)
{
    show_daemon(status);
    for (const PortStatus& port : status.ports)
        show_port(port);
    if (status.skipped_ports)
        for (const SkippedPortStatus& port : *status.skipped_ports)
            print(fmt::format("\n{}: skipped ({})\n", styled(port.name, Style::bold),
                              printable(port.error.value_or(port.reason))));
}

} // namespace

Exit run(const Options& options, const control::StatusCommand& command)
{
    const auto [status, original] =
        options.wait ? wait_for_health(options, command) : call(options, command);
    if (options.json)
        print_json(original);
    else if (!options.quiet)
        show_status(status);
    else
        for (const std::string& problem : status.problems)
            print_line(problem);
    return status.healthy ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
