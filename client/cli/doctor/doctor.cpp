// SPDX-License-Identifier: MIT
// `resolve-cli doctor`: runs the checks, and prints their findings.
#include "checks.hpp"
#include "destinations.hpp"

#include <dlfcn.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace ibr::cli {
namespace {

// This is too few lookups to make the daemon send a bulk query.
constexpr size_t max_peers = 16;

constexpr std::array level_names = {"ok", "note", "skipped", "warning", "error"};
constexpr std::array level_styles = {Style::good, Style::plain, Style::faint, Style::warning,
                                     Style::bad};

// What `doctor --json` prints.

struct FindingFields {
    std::string level;
    std::string check;
    std::optional<std::string> subject;
    std::string code;
    std::string message;
    std::optional<std::string> advice;
    JSON_FIELDS(level, check, subject, code, message, advice)
};

struct AdapterFields {
    std::string name;
    std::string firmware;
    JSON_FIELDS(name, firmware)
};

struct SystemFields {
    std::string version;
    std::string distribution;
    std::string kernel;
    std::string machine;
    unsigned page_size = 0;
    std::string libibverbs;
    std::vector<AdapterFields> adapters;
    JSON_FIELDS(version, distribution, kernel, machine, page_size, libibverbs, adapters)
};

struct DoctorReport {
    unsigned report_version = 1;
    bool healthy = false;
    std::vector<FindingFields> findings;
    size_t sa_queries = 0;
    SystemFields system;
    std::optional<json::Text> daemon;
    JSON_FIELDS(report_version, healthy, findings, sa_queries, system, daemon)
};

std::string distribution()
{
    std::ifstream file("/etc/os-release");
    std::string name;
    for (std::string line; std::getline(file, line);)
        if (const std::string_view key = "PRETTY_NAME="; line.starts_with(key))
            std::istringstream(line.substr(key.size())) >> std::quoted(name);
    return name;
}

// Returns a name such as libibverbs.so.1.14.44.0, which ends in rdma-core's version.
std::string libibverbs_file()
{
    Dl_info info{};
    std::error_code ignored;
    return dladdr(reinterpret_cast<void*>(ibv_port_state_str), &info)
               ? std::filesystem::canonical(info.dli_fname, ignored).filename().string()
               : "";
}

SystemFields system_fields(const NodeReport& node)
{
    utsname system{};
    uname(&system);
    SystemFields fields{.version = IBRESOLVED_VERSION,
                        .distribution = distribution(),
                        .kernel = system.release,
                        .machine = system.machine,
                        .page_size = static_cast<unsigned>(getpagesize()),
                        .libibverbs = libibverbs_file()};
    for (const auto& [name, adapter] : node.adapters)
        fields.adapters.push_back({name, adapter.firmware});
    return fields;
}

FindingFields finding_fields(const Finding& finding)
{
    const auto or_null = [](const std::string& text) {
        return text.empty() ? std::nullopt : std::optional(text);
    };
    return {.level = level_names.at(static_cast<size_t>(finding.level)),
            .check = finding.check,
            .subject = or_null(finding.subject),
            .code = finding.code,
            .message = finding.message,
            .advice = or_null(finding.advice)};
}

void show(const Findings& findings)
{
    TextTable table("llll");
    for (const Finding& finding : findings) {
        const auto level = static_cast<size_t>(finding.level);
        table.add({{level_names.at(level), level_styles.at(level)},
                   finding.check,
                   finding.subject,
                   finding.message});
        if (!finding.advice.empty())
            table.add({"", "", "", {finding.advice, Style::bold}});
    }
    print(table.render());
}

} // namespace

Exit doctor(const Options& options)
{
    const std::deque<std::string> peers = destinations_of(options);
    if (peers.size() > max_peers)
        throw Failure(Exit::usage, "usage",
                      fmt::format("doctor takes {} peers at most; `verify` checks the whole cache",
                                  max_peers));
    const NodeReport node = read_node(options);
    Findings findings;
    check_node(options, node, findings);
    check_map(node, findings);
    const size_t queries = check_fabric(options, node, peers, findings);

    const auto count = [&](Finding::Level level) {
        return static_cast<size_t>(std::ranges::count(findings, level, &Finding::level));
    };
    const size_t errors = count(Finding::Level::error);
    if (options.json) {
        DoctorReport report{.healthy = errors == 0,
                            .sa_queries = queries,
                            .system = system_fields(node),
                            .daemon = node.daemon_json};
        std::ranges::transform(findings, std::back_inserter(report.findings), finding_fields);
        print_json(report);
    } else {
        show(findings);
        print_line(fmt::format("{} and {}, after {} to the SA.", count_text(errors, "error"),
                               count_text(count(Finding::Level::warning), "warning"),
                               count_text(queries, "query", "queries")),
                   Style::bold);
    }
    return errors == 0 ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
