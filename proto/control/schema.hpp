// SPDX-License-Identifier: MIT
// Every command of the control socket: its request, its items and its result. The daemon and
// resolve-cli both use these structs. docs/control.md describes the protocol.
//
// A command is a struct with:
//   info      its row: its name, its help text, and who may use it
//   options   for each field of the request, in order, the argument of resolve-cli that sets it
//   Result    what ends its reply
//   Item      what may come before the result, if anything
//
// A reply's field that a released daemon lacks must be Omittable, because that daemon may still run
// after an upgrade. For the same reason a word from a fixed set is a string and not an enum: a
// later daemon may know more words.
#pragma once

#include "control/cache_schema.hpp"
#include "control/explain_schema.hpp"
#include "control/monitor_schema.hpp"
#include "control/rails_schema.hpp"
#include "control/status_schema.hpp"

namespace ibr::control {

// ---- metrics ----

struct MetricsResult {
    std::string text;
    JSON_FIELDS(text)
};

struct MetricsCommand {
    static constexpr CommandInfo info{.name = "metrics", .help = "Print metrics for Prometheus"};
    using Result = MetricsResult;
};

// ---- reload ----

struct ReloadResult {
    bool reloaded = false;
    std::optional<std::string> problem;
    std::vector<std::string> warnings;
    JSON_FIELDS(reloaded, problem, warnings)
};

struct ReloadCommand {
    static constexpr CommandInfo info{.name = "reload",
                                      .help = "Read the settings and data files again",
                                      .access = Access::privileged};
    using Result = ReloadResult;
};

// ---- log-level ----

struct LogLevelResult {
    std::string level;
    JSON_FIELDS(level)
};

struct LogLevelCommand {
    static constexpr CommandInfo info{.name = "log-level",
                                      .help = "Show or set the log level",
                                      .access = Access::privileged_to_set_fields};
    static constexpr std::array options{Option{"LEVEL", "", "error, warning, info or debug"}};
    using Result = LogLevelResult;

    Omittable<LogLevel> level;
    JSON_FIELDS(level)
};

// Every command, in the order of `resolve-cli --help`.
using Command =
    std::variant<StatusCommand, ExplainCommand, CacheCommand, MonitorCommand, MetricsCommand,
                 FlushCommand, VerifyCommand, ReloadCommand, LogLevelCommand, RailsCommand>;

} // namespace ibr::control
