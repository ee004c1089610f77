// SPDX-License-Identifier: MIT
// The `warm` command: it fills the daemon's cache for a list of hosts.
#include "destinations.hpp"
#include "formatting.hpp"
#include "hostlist.hpp"
#include "library.hpp"

#include <map>

namespace ibr::cli {
namespace {

struct FailedHosts {
    json::Inline<Problem> problem;
    std::vector<std::string> hosts;
    JSON_FIELDS(problem, hosts)
};

struct WarmReport {
    size_t total = 0;
    size_t resolved = 0;
    size_t failed = 0;
    double elapsed_seconds = 0;
    std::vector<FailedHosts> failures;
    JSON_FIELDS(total, resolved, failed, elapsed_seconds, failures)
};

struct HostsReport {
    std::vector<std::string> hosts;
    JSON_FIELDS(hosts)
};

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

    std::map<Problem, std::vector<size_t>> failed;
    size_t resolved = 0;
    const auto start = std::chrono::steady_clock::now();
    {
        ProgressBar bar(!options.quiet);
        size_t done = 0;
        bar.show(done, hosts.size());
        Library(options).resolve_all(hosts, [&](size_t i, const std::optional<Problem>& problem) {
            if (problem)
                failed[*problem].push_back(i);
            else
                ++resolved;
            bar.show(++done, hosts.size());
        });
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    if (!options.json && (!options.quiet || !failed.empty()))
        print_line(fmt::format("Resolved {} of {} in {}.", resolved,
                               count_text(hosts.size(), "host"), duration_text(elapsed.count())));
    WarmReport report{.total = hosts.size(),
                      .resolved = resolved,
                      .failed = hosts.size() - resolved,
                      .elapsed_seconds = elapsed.count()};
    for (auto& [problem, indexes] : failed) {
        std::sort(indexes.begin(), indexes.end());
        std::vector<std::string> names;
        for (const size_t i : indexes)
            names.push_back(hosts[i]);
        if (options.json)
            report.failures.push_back({{problem}, names});
        else
            print(fmt::format("{} {} ({})\n",
                              styled(fmt::format("{} failed:", names.size()), Style::bad),
                              printable(fold(names)), problem.message));
    }
    if (options.json)
        print_json(report);
    return failed.empty() ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
