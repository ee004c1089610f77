// SPDX-License-Identifier: MIT
// Writes and reads the line of a request, and answers questions about any command in the schema.
#pragma once

#include "control/schema.hpp"

namespace ibr::control {

inline constexpr unsigned version = 1;
inline constexpr size_t max_request_size = 4'096;

// Why a command is not carried out. The code is a stable word.
class Refusal : public std::runtime_error {
public:
    Refusal(const char* code, const std::string& message) : runtime_error(message), code_(code) {}

    [[nodiscard]] const char* code() const { return code_; }

private:
    const char* code_;
};

// Neither line has its newline. parse_request() throws Refusal.
std::string request_line(const Command& command);
Command parse_request(std::string_view line);

// One of each command, with no field set.
std::vector<Command> all_commands();

const CommandInfo& info_of(const Command& command);
bool needs_privilege(const Command& command);
// The command's `ports` field, which is empty if it is omitted or the command has none.
std::vector<std::string> ports_named_in(const Command& command);

// Whether a command with this `ports` field concerns the port.
bool covers(const Omittable<PortNames>& ports, const std::string& port);

} // namespace ibr::control
