// SPDX-License-Identifier: MIT
// Parses the command line and runs its command.
// CLI11 is slow to compile, so no other file includes it.
#include "commands.hpp"
#include "terminal.hpp"

#include <CLI/CLI.hpp>

namespace {

using namespace ibr;
using namespace ibr::cli;
using Action = std::function<Exit(const Options&)>;

constexpr double default_timeout = 10;
constexpr double default_wait = 60;

constexpr char diagnosis_group[] = "Diagnosis";
constexpr char changes_group[] = "Changes (for root or the daemon's user)";

constexpr char footer[] =
    "A destination or source is a name, an IP address, gid:GID or lid:LID.\n"
    "Exit status: 0 success; 1 a lookup or check failed; 2 bad usage or input;\n"
    "3 no answer from the daemon; 4 not permitted. See resolve-cli(1).";

template <typename Accepts>
CLI::Validator expect(std::string what, Accepts accepts)
{
    return {[what = std::move(what), accepts](const std::string& text) {
                return accepts(text) ? "" : fmt::format("'{}' is not {}", text, what);
            },
            ""};
}

const CLI::Validator an_end{[](const std::string& text) {
                                return control::parse_end(text) ? "" : control::why_not_end(text);
                            },
                            ""};
const CLI::Validator a_name =
    expect("a name", [](const std::string& text) { return !text.empty(); });
const CLI::Validator a_pkey = expect("a P_Key such as 0xffff", [](const std::string& text) {
    return control::parse_partition(text).has_value();
});
const CLI::Validator a_service_id = expect("a 64-bit number", [](const std::string& text) {
    return control::parse_service_id(text).has_value();
});
const CLI::Validator a_level = expect("error, warning, info or debug", [](const std::string& text) {
    return text == "error" || text == "warning" || text == "info" || text == "debug";
});
const CLI::Validator a_framework =
    expect("ucx or nccl", [](const std::string& text) { return text == "ucx" || text == "nccl"; });
const CLI::Validator a_timeout =
    expect("a number of seconds from 0.001 to 86400", [](const std::string& text) {
        char* end = nullptr;
        const double seconds = std::strtod(text.c_str(), &end);
        return *end == '\0' && seconds >= 0.001 && seconds <= 86'400;
    });

template <typename Field, typename Parse>
CLI::Option* add_parsed(CLI::App& app, const control::Option& option, Field& field, Parse parse,
                        const CLI::Validator& valid)
{
    const auto store = [&field, parse](const std::string& text) { field = parse(text).value(); };
    return app.add_option_function<std::string>(option.name, store, option.help)
        ->type_name(option.value_name)
        ->check(valid);
}

// Each of these adds the argument that sets one type of field in a control command.

void add_field(CLI::App& app, const control::Option& option, json::Omittable<control::End>& end)
{
    add_parsed(app, option, end, control::parse_end, an_end);
}

void add_field(CLI::App& app, const control::Option& option,
               json::Omittable<control::Partition>& partition)
{
    add_parsed(app, option, partition, control::parse_partition, a_pkey);
}

void add_field(CLI::App& app, const control::Option& option,
               json::Omittable<control::ServiceId>& id)
{
    add_parsed(app, option, id, control::parse_service_id, a_service_id);
}

void add_field(CLI::App& app, const control::Option& option, json::Omittable<LogLevel>& level)
{
    add_parsed(app, option, level, parse_log_level, a_level);
}

void add_field(CLI::App& app, const control::Option& option, json::Omittable<bool>& flag)
{
    app.add_flag_callback(
        option.name, [&flag] { flag = true; }, option.help);
}

void add_field(CLI::App& app, const control::Option& option,
               json::Omittable<control::PortNames>& ports)
{
    using Names = std::vector<std::string>;
    const auto store = [&ports](const Names& names) { ports = control::PortNames{names}; };
    app.add_option_function<Names>(option.name, store, option.help)
        ->type_name(option.value_name)
        ->allow_extra_args(false)
        ->check(a_name);
}

template <typename Typed, size_t index = 0>
void add_fields([[maybe_unused]] CLI::App& app, [[maybe_unused]] Typed& command)
{
    if constexpr (!std::is_empty_v<Typed> && !Typed::info.help.empty()) {
        static_assert(Typed::options.size() == std::tuple_size_v<decltype(command.field_values())>,
                      "a command needs one option for each field");
        if constexpr (*Typed::options[index].name != '\0')
            add_field(app, Typed::options[index], std::get<index>(command.field_values()));
        if constexpr (index + 1 < Typed::options.size())
            add_fields<Typed, index + 1>(app, command);
    }
}

class CommandLine {
public:
    CommandLine()
    {
        app_.footer(footer)->require_subcommand(0, 1)->fallthrough();
        app_.get_formatter()->column_width(28);
        app_.set_version_flag("-V,--version", "resolve-cli " IBRESOLVED_VERSION);
        app_.add_flag("-j,--json", options_.json, "Print JSON");
        app_.add_option("-t,--timeout", timeout_, "How long to wait for each reply (default: 10)")
            ->type_name("SECONDS")
            ->check(a_timeout);
        add_text(app_, "--runtime-dir", options_.runtime_dir, "DIR",
                 "The daemon's folder (default: $IBRESOLVE_RUNTIME_DIR or /run)");
        add_lookups();
        add_doctor();
        add_control_commands();
        add_migrate();
    }

    // Returns null if it has printed help or the version.
    Action parse(int argc, char** argv)
    {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            app_.exit(request);
            return nullptr;
        } catch (const CLI::ParseError& error) {
            throw Failure(Exit::usage, "usage", fmt::format("{}; try --help", error.what()));
        }
        if (app_.get_subcommands().empty())
            throw Failure(Exit::usage, "usage", "no command; try 'resolve-cli status', or --help");

        // CLI11 reads "[]" as a list of no arguments, and to `flush` no destination means all.
        for (const CLI::Option* option : app_.get_subcommands().front()->parse_order())
            if ((option->get_name() == "DEST" || option->get_name() == "PEER") &&
                options_.destinations.empty())
                throw Failure(Exit::usage, "bad_host_list", "the list names no host");

        if (timeout_ == 0)
            timeout_ = options_.wait ? default_wait : default_timeout;
        options_.timeout =
            std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(timeout_));
        if (const char* folder = secure_getenv("IBRESOLVE_RUNTIME_DIR");
            options_.runtime_dir.empty())
            options_.runtime_dir = folder && *folder != '\0' ? folder : acm::default_runtime_dir;
        return actions_.at(app_.get_subcommands().front());
    }

    [[nodiscard]] const Options& options() const { return options_; }

private:
    CLI::App& add(const char* group, std::string_view name, Action action, std::string_view help)
    {
        CLI::App* app = app_.add_subcommand(std::string(name), std::string(help))->group(group);
        actions_[app] = std::move(action);
        return *app;
    }

    static CLI::Option* add_text(CLI::App& app, const char* name, std::string& value,
                                 const char* type, const char* help,
                                 const CLI::Validator& valid = a_name)
    {
        return app.add_option(name, value, help)->type_name(type)->check(valid);
    }

    void add_port(CLI::App& app)
    {
        add_text(app, "-p,--port", options_.port, "PORT",
                 "Start at this port or interface, such as mlx5_0:1 or ib0")
            ->excludes("--source");
    }

    void add_constraints(CLI::App& app)
    {
        const auto add_one = [&](const control::Option& option, std::string& value,
                                 const CLI::Validator& valid) {
            add_text(app, option.name, value, option.value_name, option.help, valid);
        };
        add_one(control::source_option, options_.source, an_end);
        add_port(app);
        add_one(control::pkey_option, options_.pkey, a_pkey);
        add_one(control::service_id_option, options_.service_id, a_service_id);
    }

    CLI::Option* add_destinations(CLI::App& app, const char* help)
    {
        return app.add_option("DEST", options_.destinations, help)->type_name("");
    }

    void add_server(CLI::App& app)
    {
        add_text(app, "-S,--server", options_.server, "HOST[:PORT]",
                 "Ask over TCP, or the Unix socket at this path");
    }

    void add_lookups()
    {
        const char* group = "Lookups (these work with ibacm too)";
        CLI::App& query = add(group, "query", cli::query, "Resolve destinations to paths");
        add_destinations(query, "What to resolve")->required();
        add_constraints(query);
        query.add_flag("--verify", options_.verify, "Compare the answer with the SA's");
        query.add_flag("--timing", options_.timing, "Time a first and a cached lookup");
        auto* addrinfo =
            query.add_flag("--addrinfo", options_.addrinfo, "Show what rdma_getaddrinfo returns");
        add_text(query, "--service", options_.service, "PORT", "The port to give rdma_getaddrinfo")
            ->needs(addrinfo);
        add_text(query, "--field", options_.field, "NAME", "Print only this value, such as sl")
            ->excludes("--timing", "--addrinfo");
        query.add_flag("--nodelay", options_.nodelay, "Fail if not cached, and start the lookup");
        query.add_flag("--no-table", options_.no_table, "Pass over the shared table");
        add_server(query);

        CLI::App& warm = add(group, "warm", cli::warm, "Fill the cache for a list of hosts");
        warm.add_option("HOSTLIST", options_.destinations,
                        "Such as 'node[01-16],gpu[1-4]'; - or nothing reads standard input")
            ->type_name("");
        warm.add_option("-f,--file", options_.files, "Read host lists from a file; repeatable")
            ->type_name("FILE")
            ->allow_extra_args(false)
            ->check(a_name);
        add_constraints(warm);
        warm.add_flag("-n,--dry-run", options_.dry_run, "Print the hosts and resolve none");
        warm.add_flag("-q,--quiet", options_.quiet, "Print nothing unless a host fails");
        add_server(warm);

        CLI::App& env = add(group, "env", cli::env, "Print the UCX or NCCL settings for a path");
        add_text(env, "FRAMEWORK", options_.framework, "", "ucx or nccl", a_framework)->required();
        env.add_option("PEER", options_.destinations, "Whom the job will talk to")
            ->type_name("")
            ->required();
        add_constraints(env);
        add_server(env);

        add_server(add(group, "endpoints", endpoints, "List the endpoints and their addresses"));
        add_server(add(group, "stats", stats, "Show ibacm's seven counters"));
    }

    void add_doctor()
    {
        add(diagnosis_group, "doctor", doctor,
            "Check this node, and say what to do about each finding")
            .add_option("PEER", options_.destinations, "Also compare the path to it with the SA's")
            ->type_name("");
    }

    void add_control_commands()
    {
        for (control::Command& command : control_commands_) {
            const control::CommandInfo& info = info_of(command);
            if (info.help.empty())
                continue;
            const auto action = [&command](const Options& options) {
                return run_control_command(options, command);
            };
            CLI::App& app =
                add(info.access == control::Access::anyone ? diagnosis_group : changes_group,
                    info.name, action, info.help);
            std::visit([&](auto& typed) { add_fields(app, typed); }, command);
        }

        // These options change only what the tool does, so the schema does not have them.
        add_destinations(*app_.get_subcommand("explain"), "What to resolve")->required();
        add_port(*app_.get_subcommand("explain"));
        add_destinations(*app_.get_subcommand("cache"), "Only these destinations");
        add_destinations(*app_.get_subcommand("flush"), "Only these destinations");
        CLI::App& status = *app_.get_subcommand("status");
        status.add_flag("-w,--wait", options_.wait, "Wait for health, for --timeout or else 60 s");
        status.add_flag("-q,--quiet", options_.quiet, "Print only the problems");
        app_.get_subcommand("monitor")->add_flag("--failures", options_.failures,
                                                 "Leave out requests that succeed");
        add_text(*app_.get_subcommand("metrics"), "-o,--output", options_.output, "FILE",
                 "Replace this file, atomically");
    }

    void add_migrate()
    {
        CLI::App& migrate = add("Set-up", "migrate", cli::migrate, "Print ibacm's files as YAML");
        add_text(migrate, "-O,--options-file", options_.ibacm_options, "FILE",
                 "In place of /etc/rdma/ibacm_opts.cfg");
        add_text(migrate, "-A,--address-file", options_.ibacm_addresses, "FILE",
                 "In place of /etc/rdma/ibacm_addr.cfg");
        add_text(migrate, "-o,--output", options_.output, "FILE",
                 "Write a file that does not exist");
    }

    CLI::App app_{"Query and control ibresolved, the InfiniBand path resolver.", "resolve-cli"};
    std::map<const CLI::App*, Action> actions_;
    std::vector<control::Command> control_commands_ = control::all_commands();
    Options options_;
    double timeout_ = 0;
};

Exit run_command_line(int argc, char** argv)
{
    CommandLine line;
    const auto fail = [&](const Failure& failure) {
        // After a bad argument the flag has not been stored.
        const auto is_json = [](std::string_view word) { return word == "--json" || word == "-j"; };
        report(failure, line.options().json || std::any_of(argv + 1, argv + argc, is_json));
        return failure.exit();
    };
    try {
        const Action action = line.parse(argc, argv);
        return action ? action(line.options()) : Exit::success;
    } catch (const Failure& failure) {
        return fail(failure);
    } catch (const std::bad_alloc&) {
        // The command's memory has been freed by now.
        return fail({Exit::failure, "out_of_memory", "out of memory"});
    }
}

} // namespace

int main(int argc, char** argv)
try {
    const Exit exit = run_command_line(argc, argv);
    flush_output();
    return static_cast<int>(exit);
} catch (const std::bad_alloc&) {
    std::fputs("resolve-cli: out of memory\n", stderr);
    return static_cast<int>(Exit::failure);
} catch (const std::exception& error) {
    std::fputs(("resolve-cli: " + printable(error.what()) + "\n").c_str(), stderr);
    return static_cast<int>(Exit::failure);
}
