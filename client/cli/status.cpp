// SPDX-License-Identifier: MIT
#include "json.hpp"

#include <thread>

namespace ibr::cli {
namespace {

// Asks until the daemon is healthy or the time is up, and gives its last word.
Json wait_for_health(Options options)
{
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds pause(200);
    const auto deadline = Clock::now() + options.timeout;
    Json last;
    for (;;) {
        const auto time_is_up = [&] { return Clock::now() + 2 * pause >= deadline; };
        try {
            last = call(options, "status");
            if (last.at("healthy") == true || time_is_up())
                return last;
        } catch (const Failure& failure) {
            // The deadline may have cut this check short.
            if (Clock::now() >= deadline && !last.is_null())
                return last;
            if (failure.exit() != Exit::unreachable || time_is_up())
                throw;
            last = nullptr;
        }
        std::this_thread::sleep_for(pause);
        options.timeout =
            std::max(pause, std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
    }
}

Cell sa_state(const Json& sa)
{
    if (sa.at("state") == "up")
        return {sa.at("latency_seconds").is_null()
                    ? "answers"
                    : "answers in " + duration(sa, "latency_seconds"),
                Style::good};
    return {sa.at("silent_seconds").is_null()
                ? "does not answer"
                : "does not answer; last heard " + duration(sa, "silent_seconds") + " ago",
            Style::bad};
}

std::string notices_text(const Json& sa)
{
    std::string state = text(sa, "notices");
    std::replace(state.begin(), state.end(), '_', ' ');
    return state;
}

void show_port(const Json& port)
{
    const bool active = port.at("active") == true;
    print(
        fmt::format("\n{}: {}\n", styled(text(port, "name"), Style::bold),
                    active ? styled("active", Style::good) : styled("not active", Style::warning)));
    if (!active)
        return;
    const Json& sa = port.at("sa");
    const Json& qos = sa.at("supports_qos");
    std::vector<std::string> groups;
    for (const Json& group : port.at("multicast_groups"))
        groups.push_back(text(group, "mgid"));

    TextTable table("ll", "  ");
    table.add(
        {"address", fmt::format("GID {}, LID {}, LMC {}, {} Gb/s", text(port, "gid"),
                                text(port, "lid"), text(port, "lmc"), text(port, "rate_gbps"))});
    table.add({"P_Keys", join(port.at("pkeys"), " ")});
    table.add({"SM", fmt::format("LID {}, QoS {}", text(port, "sm_lid"),
                                 qos.is_null() ? "unknown" : (qos == true ? "on" : "off"))});
    table.add({"SA", sa_state(sa)});
    table.add(
        {"queries", fmt::format("{} sent, {} timed out, {} busy; {} in flight (window {}), "
                                "{} queued",
                                text(sa, "queries"), text(sa, "timeouts"), text(sa, "busy"),
                                text(sa, "in_flight"), text(sa, "window"), text(sa, "queued"))});
    table.add({"notices", notices_text(sa)});
    if (sa.value("bulk", "") == "ignored")
        table.add({"bulk", "the SA ignores bulk queries, so none are sent"});
    table.add({"multicast", groups.empty() ? "no group joined" : join(groups, " ")});
    if (port.at("verbs") == false)
        table.add({"verbs", {"unavailable, so the port is polled", Style::warning}});
    table.add({"paths", fmt::format("{} cached, {} being looked up", text(port, "paths"),
                                    text(port, "lookups"))});
    print(table.render());
}

// The outcomes that have happened, as "3 no_path, 1 deadline".
std::string counted(const Json& outcomes)
{
    std::vector<std::string> parts;
    for (const auto& outcome : outcomes.items())
        if (outcome.value() != 0)
            parts.push_back(fmt::format("{} {}", dump(outcome.value()), outcome.key()));
    return join(parts);
}

std::string librdmacm_mode(const Json& librdmacm)
{
    if (librdmacm.at("enabled") == false)
        return "does not see the daemon (server.librdmacm is false)";
    return librdmacm.at("strict") == true ? "answered where the kernel would get the same path"
                                          : "always answered (librdmacm.strict is false)";
}

void show_status(const Json& status)
{
    const Json& requests = status.at("requests");
    const Json& cache = status.at("cache");
    const Json& clients = status.at("clients");
    const Json& kernel = status.at("kernel");
    print(fmt::format("{}: {}\n", styled("ibresolved " + text(status, "version"), Style::bold),
                      status.at("healthy") == true ? styled("healthy", Style::good)
                                                   : styled("unhealthy", Style::bad)));
    TextTable table("ll", "  ");
    for (const Json& problem : status.at("problems"))
        table.add({"problem", {problem.get<std::string>(), Style::bad}});
    table.add({"process  ", fmt::format("PID {}, up {}", text(status, "pid"),
                                        duration(status, "uptime_seconds"))});
    table.add({"clients", fmt::format("{} connected, {} turned away", text(clients, "connected"),
                                      text(clients, "refused"))});
    table.add({"kernel", kernel.at("serving") == true
                             ? fmt::format("{} answered, {} refused", text(kernel, "answered"),
                                           text(kernel, "refused"))
                             : "not served"});
    if (kernel.value("left_to_others", 0) != 0)
        table.add({"", text(kernel, "left_to_others") + " left to another resolver"});
    table.add(
        {"requests", fmt::format("{} in all, {} from the cache, {} stale; {} waiting",
                                 text(requests, "total"), text(requests, "cache_hits"),
                                 text(requests, "stale_answers"), text(requests, "waiting"))});
    Json failures = requests.at("outcomes");
    failures.erase("success");
    // A daemon of release 0.1.0 may still be running.
    if (const auto librdmacm = status.find("librdmacm"); librdmacm != status.end()) {
        table.add({"librdmacm", librdmacm_mode(*librdmacm)});
        const Json& reasons = librdmacm->at("left_to_kernel");
        if (const std::string summary = counted(reasons); !summary.empty())
            table.add({"", "left to the kernel: " + summary});
        for (const auto& reason : reasons.items())
            failures.erase(reason.key());
    }
    if (const std::string summary = counted(failures); !summary.empty())
        table.add({"failed", summary});
    table.add({"paths",
               fmt::format("{} cached for up to {}; {} in the shared table", text(cache, "paths"),
                           duration(cache, "max_age_seconds"), text(cache, "shared_table"))});
    table.add({"addresses", fmt::format("{} learned, {} being looked up, {} in the hosts file",
                                        text(cache, "addresses"), text(cache, "address_lookups"),
                                        text(cache, "hosts"))});
    print(table.render());
    for (const Json& port : status.at("ports"))
        show_port(port);
    const Json skipped = status.value("skipped_ports", Json::array());
    for (const Json& port : skipped)
        print(fmt::format("\n{}: skipped ({})\n", styled(text(port, "name"), Style::bold),
                          printable(text(port, port.at("error").is_null() ? "reason" : "error"))));
}

} // namespace

Exit status(const Options& options)
{
    const Json result = options.wait ? wait_for_health(options) : call(options, "status");
    if (options.json)
        print_json(result);
    else if (!options.quiet)
        show_status(result);
    else
        for (const Json& problem : result.at("problems"))
            print_line(problem.get<std::string>());
    return result.at("healthy") == true ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
