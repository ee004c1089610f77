// SPDX-License-Identifier: MIT
// The `warm` command: it fills the daemon's cache for a list of hosts.
#include "destinations.hpp"
#include "formatting.hpp"
#include "hostlist.hpp"
#include "warming_plan.hpp"

#include <map>
#include <set>

namespace ibr::cli {
namespace {

struct FailedHosts {
    json::Inline<Problem> problem;
    json::Inline<RailName> rail;
    std::vector<std::string> hosts;
    JSON_FIELDS(problem, rail, hosts)
};

struct WarmReport {
    size_t total = 0;
    size_t resolved = 0; // on all their rails
    size_t failed = 0;
    size_t paths = 0;
    double elapsed_seconds = 0;
    std::vector<FailedHosts> failures;
    JSON_FIELDS(total, resolved, failed, paths, elapsed_seconds, failures)
};

struct HostsReport {
    std::vector<std::string> hosts;
    JSON_FIELDS(hosts)
};

WarmReport warm_hosts(const Options& options, const std::deque<std::string>& hosts)
{
    const auto start = std::chrono::steady_clock::now();
    Library library(options);
    const WarmingPlan plan(options, library, hosts);
    WarmReport report{.total = hosts.size()};
    std::map<std::pair<RailName, Problem>, std::set<size_t>> failures;
    std::set<size_t> failed;

    ProgressBar bar(!options.quiet);
    size_t done = 0;
    bar.show(done, plan.targets().size());
    library.resolve_all(plan.targets(), [&](size_t target, const std::optional<Problem>& problem) {
        const auto [host, rail] = plan.purpose_of(target);
        if (problem) {
            failures[{*rail, *problem}].insert(host);
            failed.insert(host);
        } else {
            ++report.paths;
        }
        bar.show(++done, plan.targets().size());
    });

    report.elapsed_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    report.failed = failed.size();
    report.resolved = report.total - report.failed;
    for (const auto& [failure, indexes] : failures) {
        report.failures.push_back({{failure.second}, {failure.first}});
        for (const size_t host : indexes)
            report.failures.back().hosts.push_back(hosts[host]);
    }
    return report;
}

void print_report(const WarmReport& report)
{
    print_line(fmt::format(
        "Resolved {} of {}{} in {}.", report.resolved, count_text(report.total, "host"),
        report.paths > report.resolved ? ", with " + count_text(report.paths, "path") + "," : "",
        duration_text(report.elapsed_seconds)));
    for (const auto& [problem, rail, hosts] : report.failures) {
        const std::string where =
            rail.port && rail.pkey
                ? fmt::format(" on {}, P_Key {}", printable(*rail.port), to_string(*rail.pkey))
                : "";
        print(fmt::format("{} {} ({})\n",
                          styled(fmt::format("{} failed{}:", hosts.size(), where), Style::bad),
                          printable(fold(hosts)), problem.message));
    }
}

} // namespace

Exit warm(const Options& options)
{
    const std::deque<std::string> hosts = hosts_to_warm(options);
    if (options.dry_run) {
        if (options.json)
            print_json(HostsReport{{hosts.begin(), hosts.end()}});
        else
            for (const std::string& host : hosts)
                print_line(host);
        return Exit::success;
    }

    const WarmReport report = warm_hosts(options, hosts);
    if (options.json)
        print_json(report);
    else if (!options.quiet || report.failed > 0)
        print_report(report);
    return report.failed == 0 ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
