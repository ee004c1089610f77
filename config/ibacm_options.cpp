// SPDX-License-Identifier: MIT
// Reads ibacm_opts.cfg. Each option either takes effect or gives one warning that says why not.
#include "formats.hpp"
#include "lines.hpp"
#include "report.hpp"
#include "settings.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <map>

namespace ibr::config {
namespace {

using Text = std::string_view;
// The text of a warning. It is empty if the option took full effect.
using Problem = std::string;

constexpr char default_hosts_file[] = "/etc/rdma/ibacm_hosts.data";
constexpr char default_route_file[] = "/etc/rdma/ibacm_route.data";

struct State {
    Config& config;
    Text file;
    IpAddresses ip_addresses = IpAddresses::ignored;
};

// One option's value, and the ways in which it can take effect.
struct Value {
    State& state;
    Text text;

    [[nodiscard]] bool is(std::initializer_list<Text> words) const
    {
        return std::find(words.begin(), words.end(), lower_case(text)) != words.end();
    }

    [[nodiscard]] std::optional<uint64_t> number() const { return parse_number(text, INT_MAX); }

    [[nodiscard]] Problem set(Text key, Text value) const
    {
        const Setting& setting = *find_setting(key);
        if (setting.parse(state.config, value, state.file))
            return {};
        return fmt::format("is ignored: it sets {}, which takes {}", key, setting.allowed);
    }

    [[nodiscard]] Problem set(Text key) const { return set(key, text); }

    [[nodiscard]] Problem set_time(Text key, Text unit) const
    {
        if (!number())
            return expected(unit == "m" ? "a number of minutes" : "a number of milliseconds");
        return set(key, fmt::format("{}{}", *number(), unit));
    }

    // Each pair is a value of ibacm's option and the value that it gives our setting.
    [[nodiscard]] Problem choose(Text key, std::initializer_list<std::pair<Text, Text>> words) const
    {
        std::vector<Text> allowed;
        for (const auto& [theirs, ours] : words) {
            if (is({theirs}))
                return set(key, ours);
            allowed.push_back(theirs);
        }
        return expected(fmt::format("one of {}", fmt::join(allowed, ", ")));
    }

    // For an option that we lack. It gives a warning unless it has ibacm's default value.
    [[nodiscard]] Problem only(Text usual, Text reason) const
    {
        return is({usual}) ? "" : fmt::format("has no effect: {}", reason);
    }

    [[nodiscard]] std::optional<bool> boolean() const
    {
        if (is({"yes", "true", "no", "false"}))
            return is({"yes", "true"});
        return number() ? std::optional(*number() != 0) : std::nullopt;
    }

    static Problem expected(Text allowed)
    {
        return fmt::format("is ignored: expected {}", allowed);
    }
};

// ibacm's default log and lock files are ignored. The unit's sandbox forbids writing to them, and
// the service needs neither.
Problem log_file(const Value& value)
{
    return value.is({"stderr", "stdout", "/var/log/ibacm.log"}) ? "" : value.set("log.file");
}

Problem lock_file(const Value& value)
{
    if (value.is({"/run/ibacm.pid", "/var/run/ibacm.pid", "/var/lock/ibacm.pid"}))
        return {};
    return value.set("server.pid_file");
}

Problem log_level(const Value& value)
{
    if (!value.number())
        return Value::expected("0, 1 or 2");
    return value.set("log.level", *value.number() >= 2 ? "debug" : "info");
}

Problem server_mode(const Value& value)
{
    const Problem problem =
        value.choose("server.tcp", {{"unix", "false"}, {"loop", "true"}, {"open", "true"}});
    return value.is({"open"}) ? "listens on loopback only; to serve other hosts, set server.listen "
                                "in the YAML file"
                              : problem;
}

Problem acme_plus_kernel_only(const Value& value)
{
    const auto hidden = value.boolean();
    return hidden ? value.set("server.librdmacm", *hidden ? "false" : "true")
                  : Value::expected("yes or no");
}

Problem support_ips(const Value& value)
{
    const auto used = value.boolean();
    value.state.ip_addresses = used == true ? IpAddresses::used : IpAddresses::ignored;
    return used ? "" : Value::expected("0 or 1");
}

Problem addr_timeout(const Value& value)
{
    if (value.is({"-1"}))
        return "is ignored: learned addresses always age; set addresses.max_age for longer";
    return value.number() == 1440U ? "" : value.set_time("addresses.max_age", "m");
}

Problem route_timeout(const Value& value)
{
    return value.is({"-1"}) ? "" : value.set_time("paths.max_age", "m");
}

// ibacm treats a rate that it does not know as 10 Gb/s. We must do the same, because the rate is
// part of the multicast group's name.
Problem min_rate(const Value& value)
{
    if (!value.is({"2", "2.5", "5", "10", "14", "20", "25", "30", "40", "56", "60", "80", "100",
                   "112", "120", "168", "200", "300"}))
        return "is no rate that ibacm knows, so as there it means 10; multicast.min_rate takes "
               "newer ones";
    return value.set("multicast.min_rate", value.is({"2"}) ? "2.5" : value.text);
}

Problem route_preload(const Value& value)
{
    return value.choose("paths.route_file", {{"none", ""},
                                             {"opensm_full_v1", default_route_file},
                                             {"full_opensm_v1", default_route_file}});
}

Problem addr_data_file(const Value& value)
{
    if (value.state.config.hosts_file.empty())
        return value.only(default_hosts_file, "the file is read only with 'addr_preload acm_hosts' "
                                              "or as addresses.hosts_file");
    return value.set("addresses.hosts_file");
}

Problem route_data_file(const Value& value)
{
    if (value.state.config.route_file.empty())
        return value.only(default_route_file, "the file is read only with 'route_preload "
                                              "opensm_full_v1' or as paths.route_file");
    return value.set("paths.route_file");
}

constexpr Text no_plugins =
    "provider plug-ins are not loaded; keep ibacm where Omni-Path needs one";
constexpr Text no_depths = "address lookups run side by side in queues of a fixed size; "
                           "sa.max_window limits queries to the SA";

// Distributions differ in where their stock file says the plug-ins are.
Problem provider_lib_path(const Value& value)
{
    const bool is_stock = value.text.starts_with("/usr/") && value.text.ends_with("/ibacm");
    return is_stock ? "" : fmt::format("has no effect: {}", no_plugins);
}

struct Option {
    Text name;
    Problem (*apply)(const Value& value);
};

// Options take effect in this order. Each *_preload must come before its *_data_file.
constexpr Option options[] = {
    {"log_file", log_file},
    {"log_level", log_level},
    {"umad_debug_level", [](auto& v) { return v.only("0", "use log.level: debug"); }},
    {"lock_file", lock_file},
    {"server_mode", server_mode},
    {"server_port", [](auto& v) { return v.set("server.port"); }},
    {"acme_plus_kernel_only", acme_plus_kernel_only},
    {"timeout", [](auto& v) { return v.set_time("sa.timeout", "ms"); }},
    {"retries", [](auto& v) { return v.set("sa.retries"); }},
    {"sa_depth", [](auto& v) { return v.number() == 1U ? "" : v.set("sa.max_window"); }},
    {"resolve_depth", [](auto& v) { return v.only("1", no_depths); }},
    {"send_depth", [](auto& v) { return v.only("1", no_depths); }},
    {"recv_depth", [](auto& v) { return v.only("1024", no_depths); }},
    {"addr_prot",
     [](auto& v) {
         return v.choose("multicast.enabled", {{"acm", "true"}});
     }},
    {"route_prot",
     [](auto& v) {
         return v.choose("paths.source", {{"sa", "sa"}, {"acm", "multicast"}});
     }},
    {"loopback_prot",
     [](auto& v) {
         return v.choose("paths.loopback", {{"local", "local"}, {"none", "sa"}});
     }},
    {"addr_timeout", addr_timeout},
    {"route_timeout", route_timeout},
    {"min_mtu", [](auto& v) { return v.set("multicast.min_mtu"); }},
    {"min_rate", min_rate},
    {"addr_preload",
     [](auto& v) {
         return v.choose("addresses.hosts_file", {{"none", ""}, {"acm_hosts", default_hosts_file}});
     }},
    {"addr_data_file", addr_data_file},
    {"route_preload", route_preload},
    {"route_data_file", route_data_file},
    {"support_ips_in_addr_cfg", support_ips},
    {"provider", [](auto& v) { return v.only("ibacmp", no_plugins); }},
    {"provider_lib_path", provider_lib_path},
};

struct Line {
    size_t number;
    std::string value;
};

std::string unknown_option(Text name, std::span<const Text> names)
{
    const Text near = nearest(name, names);
    return fmt::format("unknown option {} is ignored; {}", quote(name),
                       near.empty() ? "ibresolved.yaml(5) lists what can be set"
                                    : fmt::format("did you mean '{}'?", near));
}

// A no-break space separates fields, but inside a path it is part of the name.
void join_path(Fields& fields)
{
    const Text path(fields[1].data(), fields.back().data() + fields.back().size());
    if (path.find_first_of(" \t\v\f") == Text::npos)
        fields = {fields[0], path};
}

// As in ibacm, the last line for an option is the one that counts.
std::map<std::string, Line> last_lines(LineReader& lines, Report& report)
{
    std::vector<Text> names;
    for (const Option& option : options)
        names.push_back(option.name);
    std::map<std::string, Line> last;
    while (const auto line = lines.next()) {
        Fields fields = split(*line);
        if (fields.empty())
            continue;
        const std::string name = lower_case(fields[0]);
        if (name.ends_with("_file") && fields.size() > 2)
            join_path(fields);
        // There is a provider line for each subnet, and it has a third field.
        const bool is_provider = name == "provider" && fields.size() > 1;
        if (std::find(names.begin(), names.end(), name) == names.end())
            report.warn(lines.number(), unknown_option(name, names));
        else if (fields.size() != 2 && !is_provider)
            report.warn(lines.number(),
                        fmt::format("expected '{} VALUE'; the line is skipped", name));
        else if (!is_provider || lower_case(fields[1]) != "ibacmp")
            last[name] = {lines.number(), std::string(fields[1])};
    }
    return last;
}

} // namespace

IpAddresses read_ibacm_options(std::istream& input, std::string_view file, Config& config,
                               Warnings& warnings)
{
    Report report(file, warnings);
    LineReader lines(input, file);
    const auto last = last_lines(lines, report);
    State state{config, file};
    for (const Option& option : options) {
        const auto found = last.find(std::string(option.name));
        if (found == last.end())
            continue;
        const Line& line = found->second;
        if (const Problem problem = option.apply({state, line.value}); !problem.empty())
            report.warn(line.number,
                        fmt::format("{} {} {}", option.name, quote(line.value), problem));
    }
    report.finish();
    return state.ip_addresses;
}

} // namespace ibr::config
