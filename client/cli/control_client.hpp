// SPDX-License-Identifier: MIT
#pragma once

#include "commands.hpp"

namespace ibr::cli {

// One request on the control socket, and the lines of its reply. Throws Failure.
class ControlClient {
public:
    ControlClient(const Options& options, const std::string& request);
    ControlClient(const ControlClient&) = delete;
    ControlClient& operator=(const ControlClient&) = delete;
    ~ControlClient();

    // Waits for no longer than the timeout, unless told to be patient.
    std::string read_line(bool patient);

private:
    explicit ControlClient(const Options& options);
    [[noreturn]] void give_up(int error) const;

    std::string path_;
    std::chrono::milliseconds timeout_;
    int socket_;
    std::string input_;
};

} // namespace ibr::cli
