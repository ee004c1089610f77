// SPDX-License-Identifier: MIT
// A request on the control socket, checked and typed.
#pragma once

#include "control.hpp"
#include "log.hpp"

#include <stdexcept>

namespace ibr::control {

struct Command {
    enum class Verb : uint8_t {
        status,
        metrics,
        explain,
        cache,
        monitor,
        flush,
        verify,
        reload,
        log_level,
    };

    Verb verb = Verb::status;
    std::vector<std::string> ports; // as DEVICE:NUMBER; none stands for all
    End destination;
    End source;
    Pkey pkey;
    uint64_t service_id = 0;
    bool no_cache = false;
    bool paths = true;
    bool addresses = true;
    std::optional<LogLevel> level;

    [[nodiscard]] bool needs_privilege() const
    {
        return verb == Verb::flush || verb == Verb::verify || verb == Verb::reload || level;
    }
    [[nodiscard]] bool covers(const std::string& port) const;
};

// Why a command is not carried out. The code is a stable word.
class Refusal : public std::runtime_error {
public:
    Refusal(const char* code, const std::string& message) : runtime_error(message), code_(code) {}

    [[nodiscard]] const char* code() const { return code_; }

private:
    const char* code_;
};

// Throws Refusal.
Command parse_command(std::string_view line);

} // namespace ibr::control
