// SPDX-License-Identifier: MIT
// The line that refuses a request.
#include "output.hpp"

namespace ibr::control {

std::string error_line(const Refusal& refusal)
{
    const Error error{refusal.code(), printable(refusal.what())};
    return json::to_text(ReplyLine<>{.error = error}) + '\n';
}

} // namespace ibr::control
