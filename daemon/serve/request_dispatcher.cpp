// SPDX-License-Identifier: MIT
// Delivers outcomes, and shows each to the observer and the debug log.
#include "request_dispatcher.hpp"

#include "log.hpp"

namespace ibr {

// The shared table finds an answer in one probe, where the core searches a tree at each stage. In a
// full subnet that saves about a third of the daemon's time for a request.
std::variant<Outcome, RequestId> RequestDispatcher::resolve(const Request& request,
                                                            const acm::Resolve* as_sent)
{
    std::variant<Outcome, RequestId> result;
    if (as_sent && table_.find(*as_sent, request, std::get<Outcome>(result)))
        resolver_.count_outcome(request, std::get<Outcome>(result));
    else
        result = resolver_.submit(request);
    if (const auto* outcome = std::get_if<Outcome>(&result))
        announce(request, *outcome);
    return result;
}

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

Owner RequestDispatcher::add_owner(const ClientIdentity& client)
{
    return clients_.emplace(Owner{next_owner_++}, client).first->first;
}

const ClientIdentity* RequestDispatcher::client_of(Owner owner) const
{
    const auto found = clients_.find(owner);
    return found == clients_.end() ? nullptr : &found->second;
}

void RequestDispatcher::announce(const Request& request, const Outcome& outcome)
{
    if (request.rails_only)
        return;
    // A check against the SA is no lookup's doing, so the next lookup must not pay for it.
    if (request.mode == Request::Mode::query_sa && outcome)
        resolver_.savings().settle(outcome.path);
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
