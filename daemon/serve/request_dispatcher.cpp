// SPDX-License-Identifier: MIT
// Delivers outcomes, and shows each to the observer and the debug log.
#include "request_dispatcher.hpp"

#include "log.hpp"

namespace ibr {

void RequestDispatcher::cancel(RequestId id)
{
    if (waiting_.erase(id) > 0)
        resolver_.cancel(id);
}

void RequestDispatcher::deliver(const std::vector<Reply>& replies)
{
    for (const Reply& reply : replies) {
        if (const auto node = waiting_.extract(reply.outcome.id.value())) {
            announce(reply.request, reply.outcome);
            node.mapped()(reply.request, reply.outcome);
        }
    }
}

void RequestDispatcher::announce(const Request& request, const Outcome& outcome) const
{
    if (observer_)
        observer_(request, outcome);
    if (log::level() < LogLevel::debug)
        return;
    std::string result(to_string(outcome.cause));
    if (outcome)
        result = request.gid_only ? to_string(outcome.path.dgid) : to_string(outcome.path);
    log::write(LogLevel::debug, {}, fmt::format("{}: {}", destination_text(request), result));
}

std::string destination_text(const Request& request)
{
    if (request.destination)
        return to_string(*request.destination);
    if (request.hint.dgid)
        return to_string(request.hint.dgid);
    return fmt::format("LID {}", raw(request.hint.dlid));
}

} // namespace ibr
