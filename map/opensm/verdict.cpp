// SPDX-License-Identifier: MIT
// Turns what was read into settings, and words the objections.
#include "verdict.hpp"

#include "text.hpp"
#include "words.hpp"

#include <fmt/format.h>

#include <utility>

namespace ibr::opensm {
namespace {

constexpr std::string_view understood_engines = "minhop updn dnup ftree sssp";
constexpr std::string_view engines_that_choose_sls = "lash nue dfsssp torus-2qos";
constexpr std::string_view on_command_line = "OpenSM's command line";
constexpr size_t max_named_options = 3;

bool is_accepted(const std::vector<std::string>& accepted, std::string_view name)
{
    return std::ranges::find(accepted, name) != accepted.end();
}

std::string line_of(const FileName& file, size_t line, bool is_newest)
{
    return fmt::format("line {} of {}{}", line, is_newest ? "" : "an earlier version of ",
                       file.shown());
}

template <typename Reading>
std::string_view what_happened_to(const FileHistory<Reading>& history)
{
    return history.versions().front().exists ? "has changed" : "may have been removed";
}

class Judge {
public:
    Judge(const CommandLine& flags, const WatchOptions& options) : flags_(flags), options_(options)
    {
    }

    Settings judge(const std::vector<Configuration>& configurations)
    {
        if (flags_.engines)
            judge_engines(*flags_.engines, on_command_line);
        std::vector<UnknownOption> unknown;
        unknown.reserve(flags_.unknown.size());
        for (const std::string& name : flags_.unknown)
            unknown.push_back({name, std::string(on_command_line)});
        judge_unknown(unknown);
        allow_for_sweeps(flags_.sweep_interval);

        for (const Configuration& configuration : configurations) {
            const Options in_force = configuration.in_force();
            judge_options(configuration, in_force);
            allow_for_sweeps(in_force.sweep_interval.value_or(0));
            for (const auto& partitions : configuration.partitions)
                object(partitions.problem());
            if (!flags_.qos && !in_force.qos.value_or(false))
                continue;
            settings_.may_have_qos = true;
            settings_.dropped_sls |= in_force.dropped_sls;
            for (const auto& policy : configuration.policies)
                judge_policy(policy);
            add_named(settings_.named, configuration.left_over.named);
            if (configuration.left_over.ports_line != 0)
                object("An earlier QoS policy named ports and was not understood. OpenSM may keep "
                       "rules of a policy that it rejects. Restart OpenSM to settle it.");
        }
        return settings_;
    }

private:
    struct UnknownOption {
        std::string name;
        std::string where;
    };

    void object(std::string_view objection)
    {
        if (settings_.objection.empty())
            settings_.objection = printable(objection);
    }

    void allow_for_sweeps(uint64_t interval)
    {
        if (interval != 0 && std::cmp_less(interval, settings_.sweep_interval.count()))
            settings_.sweep_interval = std::chrono::seconds(interval);
    }

    void judge_engines(std::string_view engines, std::string_view where)
    {
        for (const std::string_view engine : words(engines, ", \t\n")) {
            if (engine == "no_fallback" || is_among(engine, understood_engines))
                continue;
            settings_.engine_may_choose_sl = true;
            if (is_among(lower_case(engine), engines_that_choose_sls))
                object(fmt::format("The routing engine {} ({}) chooses each path's SL, which a map "
                                   "cannot describe. Restart OpenSM with minhop, updn, dnup, ftree "
                                   "or sssp, if the fabric allows it.",
                                   engine, where));
            else if (!is_accepted(options_.accepted_engines, engine))
                object(fmt::format("The routing engine {} ({}) is not understood. If "
                                   "`ibresolved-map verify` finds no wrong path, add "
                                   "--accept-engine NAME.",
                                   shown_name(engine), where));
        }
    }

    void judge_unknown(const std::vector<UnknownOption>& unknown)
    {
        std::string list;
        size_t count = 0;
        for (const auto& [name, where] : unknown)
            if (!is_accepted(options_.accepted_options, name) && ++count <= max_named_options)
                list += fmt::format("{}{} ({})", count > 1 ? ", " : "", shown_name(name), where);
        if (count > max_named_options)
            list += fmt::format(" and {} more", count - max_named_options);
        if (count > 0)
            object(fmt::format("Some options are not understood: {}. Restart OpenSM without them "
                               "or, if `ibresolved-map verify` finds no wrong path, add "
                               "--accept-option NAME for each.",
                               list));
    }

    void judge_options(const Configuration& configuration, const Options& in_force)
    {
        const auto& history = configuration.history;
        const FileName& file = history.name();
        object(history.problem());
        if (!flags_.engines && (!configuration.has_been_read || configuration.is_in_doubt))
            settings_.engine_may_choose_sl = true;
        if (!configuration.has_been_read)
            return;
        if (configuration.is_in_doubt)
            object(fmt::format("{} {} since OpenSM started, so the options in force are unknown. "
                               "Restart OpenSM to settle it.",
                               file.shown(), what_happened_to(history)));

        const Options& newest = history.versions().back().reading;
        if (!flags_.engines) {
            const bool is_newest = in_force.engines == newest.engines;
            judge_engines(in_force.engines,
                          line_of(file, (is_newest ? newest : in_force).engines_line, is_newest));
        }
        if (const size_t line = in_force.garbled_line; line != 0) {
            settings_.engine_may_choose_sl = settings_.engine_may_choose_sl || !flags_.engines;
            object(fmt::format("There is a zero byte or a stray carriage return in {}. Save the "
                               "file as plain text with Unix line ends, and restart OpenSM.",
                               line_of(file, line, line == newest.garbled_line)));
        }
        if (const size_t line = in_force.quirks_line.value_or(0); line != 0)
            object(fmt::format("With enable_quirks ({}), a path's MTU depends on the model of "
                               "adapter. Set it to FALSE, and send OpenSM a SIGHUP.",
                               line_of(file, line, line == newest.quirks_line)));

        std::vector<UnknownOption> unknown;
        unknown.reserve(in_force.unknown.size());
        for (const auto& [name, line] : in_force.unknown)
            unknown.push_back({name, line_of(file, line, newest.unknown.contains(name))});
        judge_unknown(unknown);
    }

    void judge_policy(const FileHistory<QosPolicy>& history)
    {
        object(history.problem());
        const auto& versions = history.versions();
        // The newest comes first, since a SIGHUP will not cure its faults.
        for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
            const QosPolicy& policy = version->reading;
            const bool is_newest = version == versions.rbegin();
            if (policy.ports_line != 0)
                object(fmt::format("A QoS rule names ports ({}), which a map cannot describe. {}",
                                   line_of(history.name(), policy.ports_line, is_newest),
                                   is_newest ? "Match by P_Key, service ID or QoS class instead, "
                                               "and send OpenSM a SIGHUP."
                                             : "Send OpenSM a SIGHUP to load the present file."));
            if (policy.unclear_line != 0)
                object(fmt::format("The QoS policy is not understood ({}). {}",
                                   line_of(history.name(), policy.unclear_line, is_newest),
                                   is_newest ? "Correct it, with one keyword and its whole value "
                                               "on each line, and send OpenSM a SIGHUP."
                                             : "Send OpenSM a SIGHUP to load the present file."));
            add_named(settings_.named, policy.named);
        }
        if (history.has_gap())
            object(fmt::format("{} {} since OpenSM started, so the QoS policy in force is unknown. "
                               "Send OpenSM a SIGHUP to settle it.",
                               history.name().shown(), what_happened_to(history)));
    }

    const CommandLine& flags_;
    const WatchOptions& options_;
    Settings settings_{.engine_may_choose_sl = false};
};

} // namespace

Settings judge(const LoadedFiles& files, const WatchOptions& options)
{
    return Judge(files.process().command_line, options).judge(files.configurations());
}

} // namespace ibr::opensm
