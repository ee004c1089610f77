// SPDX-License-Identifier: MIT
// The commands of resolve-cli, and what they share.
#pragma once

#include "control/request.hpp"

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ibr::cli {

enum class Exit : uint8_t {
    success,
    failure,     // the answer is no, or a file could not be written
    usage,       // a bad argument or input file
    unreachable, // no daemon, or no answer from it
    not_permitted,
};

// Ends a command. The code is a stable word for --json.
class Failure : public std::runtime_error {
public:
    Failure(Exit exit, std::string code, const std::string& message)
        : runtime_error(message), exit_(exit), code_(std::move(code))
    {
    }

    [[nodiscard]] Exit exit() const { return exit_; }
    [[nodiscard]] const std::string& code() const { return code_; }

private:
    Exit exit_;
    std::string code_;
};

// The command line, checked. An empty string means that the option was not given. The arguments
// that go to the control socket are not here, but in the command's own struct.
struct Options {
    bool json = false;
    std::chrono::milliseconds timeout{};
    std::string runtime_dir;
    std::string server;

    std::vector<std::string> destinations;
    std::string source;
    std::string port; // for choose_port()
    std::string pkey;
    std::string service_id;

    std::string field;
    std::string framework; // ucx or nccl
    bool verify = false;
    bool timing = false;
    bool addrinfo = false;
    std::string service;
    bool nodelay = false;
    bool no_table = false;
    bool wait = false;
    bool quiet = false;
    bool dry_run = false;
    bool failures = false;

    std::vector<std::string> files;
    std::string output;
    std::string ibacm_options;
    std::string ibacm_addresses;
};

// Every command throws Failure. These five use only ACM, so they work with ibacm too.
Exit query(const Options& options);
Exit env(const Options& options);
Exit endpoints(const Options& options);
Exit stats(const Options& options);
Exit warm(const Options& options);

// This one only reads files.
Exit migrate(const Options& options);

// These use the control socket. The first runs any command of control/schema.hpp.
Exit run_control_command(const Options& options, const control::Command& command);
Exit run(const Options& options, const control::StatusCommand& command);
Exit run(const Options& options, control::ExplainCommand command);
Exit run(const Options& options, const control::MonitorCommand& command);
Exit run(const Options& options, const control::MetricsCommand& command);
Exit run(const Options& options, control::FlushCommand command);
Exit run(const Options& options, const control::VerifyCommand& command);
Exit run(const Options& options, const control::ReloadCommand& command);
Exit run(const Options& options, const control::LogLevelCommand& command);
Exit run(const Options& options, control::CacheCommand command);

// This one also looks at the node and asks the SA itself, so it works without the daemon.
Exit doctor(const Options& options);

// Prints the failure on standard error, and with --json on standard output as well.
void report(const Failure& failure, bool as_json);

} // namespace ibr::cli
