// SPDX-License-Identifier: MIT
// Carries out the commands. Each has an overload of start(), which either finishes the reply and
// returns null, or returns a task that will finish it. It may throw Refusal.
#pragma once

#include "monitor.hpp"

namespace ibr::control {

// The daemon, and the client that sent the command.
struct CommandContext {
    DaemonParts& daemon;
    MonitorFeed& feed;
    uid_t user;
    ClientLocation location;
    Owner owner; // for the requests that the command makes
};

// Calls the command's start(). The server has already checked it against its row.
std::unique_ptr<Task> start_command(const CommandContext& context, const Command& command,
                                    Output& out);

// These are long enough for a file each. The others are in handlers.cpp.
std::unique_ptr<Task> start(const CommandContext& context, const ExplainCommand& command,
                            ReplyTo<ExplainCommand> reply);
std::unique_ptr<Task> start(const CommandContext& context, const CacheCommand& command,
                            ReplyTo<CacheCommand> reply);
std::unique_ptr<Task> start(const CommandContext& context, const FlushCommand& command,
                            ReplyTo<FlushCommand> reply);
std::unique_ptr<Task> start(const CommandContext& context, const RailsCommand& command,
                            ReplyTo<RailsCommand> reply);
std::unique_ptr<Task> start(const CommandContext& context, const VerifyCommand& command,
                            ReplyTo<VerifyCommand> reply);

} // namespace ibr::control
