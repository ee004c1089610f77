// SPDX-License-Identifier: MIT
// The command line. CLI11 is slow to compile, so no other file includes it.
#include "commands.hpp"
#include "control.hpp"
#include "terminal.hpp"

#include <CLI/CLI.hpp>

namespace {

using namespace ibr;
using namespace ibr::cli;
using Command = Exit (*)(const Options&);

constexpr double default_timeout = 10;
constexpr double default_wait = 60;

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

const CLI::Validator an_end = expect(control::end_syntax, [](const std::string& text) {
    return control::parse_end(text).has_value();
});
const CLI::Validator a_name =
    expect("a name", [](const std::string& text) { return !text.empty(); });
const CLI::Validator a_pkey = expect("a P_Key such as 0xffff", [](const std::string& text) {
    return static_cast<bool>(
        Pkey{static_cast<uint16_t>(parse_number(text, UINT16_MAX).value_or(0))});
});
const CLI::Validator a_service_id = expect("a 64-bit number", [](const std::string& text) {
    return parse_number(text, UINT64_MAX).has_value();
});
const CLI::Validator a_level = expect("error, warning, info or debug", [](const std::string& text) {
    return text == "error" || text == "warning" || text == "info" || text == "debug";
});
const CLI::Validator a_timeout =
    expect("a number of seconds from 0.001 to 86400", [](const std::string& text) {
        char* end = nullptr;
        const double seconds = std::strtod(text.c_str(), &end);
        return *end == '\0' && seconds >= 0.001 && seconds <= 86'400;
    });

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
        add_reports();
        add_changes();
    }

    // Returns null if it has printed help or the version.
    Command parse(int argc, char** argv)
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

        if (!destination_.empty())
            options_.destinations.push_back(destination_);
        if (timeout_ == 0)
            timeout_ = options_.wait ? default_wait : default_timeout;
        options_.timeout =
            std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(timeout_));
        if (const char* folder = secure_getenv("IBRESOLVE_RUNTIME_DIR");
            options_.runtime_dir.empty())
            options_.runtime_dir = folder && *folder != '\0' ? folder : acm::default_runtime_dir;
        return commands_.at(app_.get_subcommands().front());
    }

    [[nodiscard]] const Options& options() const { return options_; }

private:
    CLI::App& add(const char* group, const char* name, Command command, const char* help)
    {
        CLI::App* app = app_.add_subcommand(name, help)->group(group);
        commands_[app] = command;
        return *app;
    }

    static CLI::Option* add_text(CLI::App& app, const char* name, std::string& value,
                                 const char* type, const char* help,
                                 const CLI::Validator& valid = a_name)
    {
        return app.add_option(name, value, help)->type_name(type)->check(valid);
    }

    void add_constraints(CLI::App& app)
    {
        add_text(app, "-s,--source", options_.source, "SOURCE", "Where the path starts", an_end);
        add_text(app, "-k,--pkey", options_.pkey, "P_KEY", "The partition, such as 0x8001", a_pkey);
        add_text(app, "--service-id", options_.service_id, "ID",
                 "The service ID, which QoS policies can match", a_service_id);
    }

    void add_ports(CLI::App& app)
    {
        app.add_option("-p,--port", options_.ports, "Only this port, such as mlx5_0:1; repeatable")
            ->type_name("PORT")
            ->allow_extra_args(false)
            ->check(a_name);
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
        query.add_option("DEST", options_.destinations, "What to resolve")
            ->type_name("")
            ->required()
            ->check(an_end);
        add_constraints(query);
        query.add_flag("--verify", options_.verify, "Compare the answer with the SA's");
        query.add_flag("--timing", options_.timing, "Time a first and a cached lookup");
        auto* addrinfo =
            query.add_flag("--addrinfo", options_.addrinfo, "Show what rdma_getaddrinfo returns");
        add_text(query, "--service", options_.service, "PORT", "The port to give rdma_getaddrinfo")
            ->needs(addrinfo);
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

        add_server(add(group, "endpoints", endpoints, "List the endpoints and their addresses"));
        add_server(add(group, "stats", stats, "Show ibacm's seven counters"));
    }

    void add_reports()
    {
        const char* group = "Diagnosis";
        CLI::App& status = add(group, "status", cli::status, "Check the ports and their SA");
        add_ports(status);
        status.add_flag("-w,--wait", options_.wait, "Wait for health, for --timeout or else 60 s");
        status.add_flag("-q,--quiet", options_.quiet, "Print only the problems");

        add(group, "doctor", doctor, "Check this node, and say what to do about each finding")
            .add_option("PEER", options_.destinations, "Also compare the path to it with the SA's")
            ->type_name("")
            ->check(an_end);

        CLI::App& explain = add(group, "explain", cli::explain, "Show each step of a lookup");
        add_text(explain, "DEST", destination_, "", "What to resolve", an_end)->required();
        add_constraints(explain);
        explain.add_flag("--no-cache", options_.no_cache, "Ask the SA even if the path is cached");

        CLI::App& cache = add(group, "cache", cli::cache, "List what is cached");
        add_text(cache, "DEST", destination_, "", "Only this destination", an_end);
        add_ports(cache);
        add_text(cache, "-k,--pkey", options_.pkey, "P_KEY", "Only this partition", a_pkey);
        cache.add_flag("--paths", options_.paths, "Only paths");
        cache.add_flag("--addresses", options_.addresses, "Only learned addresses");

        add(group, "monitor", monitor, "Follow requests and fabric events")
            .add_flag("--failures", options_.failures, "Leave out requests that succeed");
        add_text(add(group, "metrics", metrics, "Print metrics for Prometheus"), "-o,--output",
                 options_.output, "FILE", "Replace this file, atomically");
    }

    void add_changes()
    {
        const char* group = "Changes (for root or the daemon's user)";
        CLI::App& flush = add(group, "flush", cli::flush, "Drop all that is cached, or a part");
        add_text(flush, "DEST", destination_, "", "Only this destination", an_end);
        add_ports(flush);
        add_ports(add(group, "verify", verify, "Check the cache against the SA, and repair it"));
        add(group, "reload", reload, "Read the settings and data files again");
        add_text(add(group, "log-level", log_level, "Show or set the log level"), "LEVEL",
                 options_.level, "", "error, warning, info or debug", a_level);

        CLI::App& migrate = add("Set-up", "migrate", cli::migrate, "Print ibacm's files as YAML");
        add_text(migrate, "-O,--options-file", options_.ibacm_options, "FILE",
                 "In place of /etc/rdma/ibacm_opts.cfg");
        add_text(migrate, "-A,--address-file", options_.ibacm_addresses, "FILE",
                 "In place of /etc/rdma/ibacm_addr.cfg");
        add_text(migrate, "-o,--output", options_.output, "FILE",
                 "Write a file that does not exist");
    }

    CLI::App app_{"Query and control ibresolved, the InfiniBand path resolver.", "resolve-cli"};
    std::map<const CLI::App*, Command> commands_;
    Options options_;
    std::string destination_;
    double timeout_ = 0;
};

Exit run(int argc, char** argv)
{
    CommandLine line;
    try {
        const Command command = line.parse(argc, argv);
        return command ? command(line.options()) : Exit::success;
    } catch (const Failure& failure) {
        // After a bad argument the flag has not been stored.
        const auto is_json = [](std::string_view word) { return word == "--json" || word == "-j"; };
        report(failure, line.options().json || std::any_of(argv + 1, argv + argc, is_json));
        return failure.exit();
    }
}

} // namespace

int main(int argc, char** argv)
try {
    const Exit exit = run(argc, argv);
    flush_output();
    return static_cast<int>(exit);
} catch (const std::exception& error) {
    std::fputs(("resolve-cli: " + printable(error.what()) + "\n").c_str(), stderr);
    return static_cast<int>(Exit::failure);
}
