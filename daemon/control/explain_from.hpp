// SPDX-License-Identifier: MIT
// `explain --from`: what the SA says about the path between two other nodes.
#pragma once

#include "handlers.hpp"

namespace ibr::control {

std::unique_ptr<Task> explain_from(const CommandContext& context, const ExplainCommand& command,
                                   ReplyTo<ExplainCommand> reply);

} // namespace ibr::control
