// SPDX-License-Identifier: MIT
// Parses the command line of ibresolved-map, runs its command, and picks the exit status.
// CLI11 is slow to compile, so no other file includes it.
#include "config.hpp"
#include "fetcher.hpp"
#include "log.hpp"
#include "out_of_memory.hpp"
#include "publisher.hpp"
#include "subcommands.hpp"
#include "text.hpp"

#include <CLI/CLI.hpp>

namespace {

using namespace ibr;
using namespace ibr::fabric;
using std::chrono::milliseconds;

constexpr char program[] = "ibresolved-map";
constexpr int exit_bad_input = 2;

void add_duration(CLI::App& app, const char* name, milliseconds& value, const char* help,
                  milliseconds least, milliseconds most)
{
    const auto parse = [=, &value](const std::string& text) {
        const std::optional<Duration> parsed = config::parse_duration(text, least, most);
        if (!parsed)
            throw CLI::ValidationError(name, "expected " + config::duration_syntax(least, most));
        value = std::chrono::duration_cast<milliseconds>(*parsed);
    };
    app.add_option_function<std::string>(name, parse, help)->type_name("TIME");
}

CLI::Option* add_path(CLI::App& app, const char* name, std::string& value, const char* help)
{
    return app.add_option(name, value, help)->type_name("PATH")->capture_default_str();
}

void add_sm_options(CLI::App& app, SmOptions& options)
{
    app.add_option("-p,--port", options.port, "The SM's port, such as mlx5_0:1")->type_name("PORT");
    add_path(app, "--opensm-config", options.opensm.config_file,
             "Of several OpenSMs, follow the one with this options file");
    add_path(app, "--sa-key-file", options.sa_key_file,
             "Take the SA's key from here, and not from OpenSM's settings");
    app.add_option("--accept-engine", options.opensm.accepted_engines,
                   "Trust this routing engine too; run verify first")
        ->type_name("NAME")
        ->allow_extra_args(false);
    app.add_option("--accept-option", options.opensm.accepted_options,
                   "Trust this option of OpenSM too; run verify first")
        ->type_name("NAME")
        ->allow_extra_args(false);
}

class CommandLine {
public:
    CommandLine()
    {
        app_.set_version_flag("-V,--version", std::string(program) + " " IBRESOLVED_VERSION);
        app_.footer("Exit status: 0 success; 1 a check or the work failed; 2 bad usage or input.\n"
                    "See ibresolved-map(8).");
        app_.require_subcommand(0, 1);
        add_keygen();
        add_publish();
        add_fetch();
        add_show();
        add_verify();
    }

    int run(int argc, char** argv)
    {
        arguments_ = argv;
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        }
        if (app_.get_subcommands().empty())
            throw CLI::ValidationError("give a command: keygen, publish, fetch, show or verify");
        return is_success_ ? EXIT_SUCCESS : EXIT_FAILURE;
    }

private:
    void add_keygen()
    {
        CLI::App& app =
            *app_.add_subcommand("keygen", "Make a private key, and print its public key");
        add_path(app, "-k,--key", publish_.key_file, "The private key; one that exists is kept");
        app.callback([this] { is_success_ = keygen(publish_.key_file); });
    }

    void add_publish()
    {
        CLI::App& app =
            *app_.add_subcommand("publish", "Publish the map while this host's SM is the master");
        add_path(app, "-k,--key", publish_.key_file, "The private key");
        add_path(app, "-f,--folder", publish_.folder, "Where the lease and the map go");
        add_path(app, "--runtime-folder", publish_.runtime_folder, "For its lock and its notes");
        add_path(app, "--metrics", publish_.metrics_file,
                 "Keep metrics for Prometheus in this file");
        add_duration(app, "--interval", publish_.interval,
                     "How often to check the SA and renew the lease (1s)", milliseconds(20),
                     std::chrono::minutes(1));
        add_duration(app, "--lease", publish_.lease, "How long a lease lasts (30s)",
                     Lease::min_duration, Lease::max_duration);
        add_sm_options(app, publish_.sm);
        app.callback([this] {
            if (publish_.lease < 3 * publish_.interval)
                throw CLI::ValidationError("--lease must be at least three times --interval");
            log::open({}, true, program);
            publish(publish_);
        });
    }

    void add_fetch()
    {
        CLI::App& app =
            *app_.add_subcommand("fetch", "Keep this node's copy of the map up to date");
        add_path(app, "-c,--config", config_file_,
                 "The daemon's settings, if not /etc/rdma/ibresolved.yaml");
        app.callback([this] { fetch(config_file_, arguments_); });
    }

    void add_show()
    {
        CLI::App& app = *app_.add_subcommand("show", "Print a lease and its map");
        add_path(app, "PATH", show_.path, "A folder, a lease or a map")->type_name("");
        const auto add_keys = [this](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) {
                const std::optional<PublicKey> key = parse_public_key(text);
                if (!key)
                    throw CLI::ValidationError("--public-key",
                                               "expected \"ed25519:\" and 64 hexadecimal digits");
                show_.public_keys.push_back(*key);
            }
        };
        app.add_option_function<std::vector<std::string>>("--public-key", add_keys,
                                                          "Check the signature with this key")
            ->type_name("KEY")
            ->allow_extra_args(false);
        app.add_flag("--ports", show_.lists_ports, "List every port");
        app.callback([this] { is_success_ = show(show_); });
    }

    void add_verify()
    {
        CLI::App& app = *app_.add_subcommand("verify", "Compare every path of a map with the SA's");
        add_path(app, "PATH", verify_.path, "A folder, a lease or a map; without it, a new map")
            ->type_name("");
        app.add_option("--rows", verify_.rows, "Compare only the paths from N random ports")
            ->type_name("N")
            ->check(CLI::PositiveNumber.description(""));
        app.add_option("--sa-percent", verify_.sa_percent, "The share of the SA's time to use (25)")
            ->type_name("N")
            ->check(CLI::Range(1, 100).description(""));
        add_sm_options(app, verify_.sm);
        app.callback([this] { is_success_ = verify(verify_); });
    }

    CLI::App app_{"Publish, fetch and check ibresolved's fabric map.", program};
    char** arguments_ = nullptr;
    std::string config_file_;
    PublishOptions publish_;
    ShowOptions show_;
    VerifyOptions verify_;
    bool is_success_ = true;
};

int fail_with(const std::exception& error, int status)
{
    log::flush();
    fmt::print(stderr, "{}: {}\n", program, printable(reason_of(error)));
    return status;
}

} // namespace

int main(int argc, char** argv)
try {
    exit_when_out_of_memory(program);
    const int status = CommandLine().run(argc, argv);
    log::flush();
    if (std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return status;
} catch (const CLI::ParseError& error) {
    return fail_with(error, exit_bad_input);
} catch (const config::Error& error) {
    return fail_with(error, exit_bad_input);
} catch (const std::exception& error) {
    return fail_with(error, EXIT_FAILURE);
}
