// SPDX-License-Identifier: MIT
#include "world.hpp"

#include <utility>

namespace ibr::scenario {

void ensure(bool holds, const char* what)
{
    if (!holds)
        throw std::logic_error(what);
}

World::World(Subnet initial, const Policy& policy, uint64_t seed, Time start, Sizes sizes)
    : subnet(std::move(initial)), core(policy, routes, start, seed, sizes.entries_per_turn),
      table(sizes.table_slots)
{
    core.update_port(our_port, subnet.port_info());
    core.set_interfaces({{FakeRoutes::interface, "ib0", gid_of(0).guid, default_pkey, {ip_of(0)}}});
    run_for(510ms); // for the join
    sent = {};
}

World::Ticket World::submit(const Request& request)
{
    const Ticket ticket = next_ticket_++;
    table.invalidate(core.take_invalidations());
    const auto result = core.submit(request);
    if (const auto* id = std::get_if<RequestId>(&result)) {
        const Time deadline = now() + std::min(request.timeout, core.policy().request_timeout);
        ensure(waiting_.emplace(*id, Waiting{ticket, deadline}).second, "an ID was used twice");
        ensure(request.mode != Request::Mode::nodelay, "a NODELAY request waits");
    } else {
        record(ticket, request, std::get<Outcome>(result));
    }
    return ticket;
}

World::Ticket World::ask(const Request& request)
{
    const Ticket ticket = submit(request);
    turn();
    return ticket;
}

void World::cancel(Ticket ticket)
{
    const auto found =
        std::ranges::find(waiting_, ticket, [](const auto& item) { return item.second.ticket; });
    if (found != waiting_.end())
        core.cancel(waiting_.extract(found).key());
    turn();
}

Outcome World::await(Ticket ticket)
{
    while (!outcomes.contains(ticket)) {
        ensure(!waiting_.empty(), "there is nothing to wait for");
        advance(Time::max());
    }
    return outcomes.at(ticket);
}

void World::record(Ticket ticket, const Request& request, const Outcome& outcome)
{
    ensure(outcome.cause != Cause::pending, "an outcome is still pending");
    table.publish(request, outcome, now());
    if (on_outcome)
        on_outcome(request, outcome);
    else
        outcomes.emplace(ticket, outcome);
}

void World::carry(const SaSend& send)
{
    ++sent.at(send.query.index());
    if (on_query) {
        on_query(send);
        return;
    }
    const Fate chosen = fate(send);
    const sa::Reply reply =
        chosen.busy ? sa::Reply{send.tid, sa::Status::busy} : subnet.answer(send);
    const auto* request = std::get_if<sa::Subscribe>(&send.query);
    if (request && reply.status == sa::Status::success) {
        if (request->subscribe)
            subscriptions.insert(request->trap);
        else
            subscriptions.erase(request->trap);
    }
    if (!chosen.lost)
        after(chosen.delay, [this, reply] { core.on_sa_reply(our_port, reply); });
}

void World::step()
{
    core.step();
    while (core.has_unfinished_work() && !pauses_for_unfinished_work) {
        core.start_turn(now());
        core.step();
    }
    table.invalidate(core.take_invalidations());
    const SaScheduler& scheduler = port().scheduler();
    // A probe may go beyond the window, but not beyond the setting.
    const std::vector<SaSend>& sends = core.outbox().sa_sends;
    const bool has_probe = std::ranges::any_of(sends, [](const SaSend& send) {
        return std::holds_alternative<sa::GetClassPortInfo>(send.query);
    });
    ensure(sends.empty() || scheduler.in_flight() <=
                                (has_probe ? core.policy().sa.max_window : scheduler.window()),
           "the window is exceeded");
    ensure(scheduler.window() <= core.policy().sa.max_window, "the window is over its maximum");
}

void World::turn()
{
    for (step(); !core.outbox().empty(); step()) {
        const Outbox out = std::exchange(core.outbox(), {});
        for (const SaSend& send : out.sa_sends)
            carry(send);
        for (const Reply& reply : out.replies) {
            const auto node = waiting_.extract(reply.outcome.id.value());
            ensure(!node.empty(), "a reply is doubled, or follows a cancellation");
            ensure(now() <= node.mapped().deadline, "a reply is late");
            record(node.mapped().ticket, reply.request, reply.outcome);
        }
        std::ranges::copy(out.solicitations, std::back_inserter(rest.solicitations));
        std::ranges::copy(out.name_lookups, std::back_inserter(rest.name_lookups));
        std::ranges::copy(out.peer_sends, std::back_inserter(rest.peer_sends));
        std::ranges::copy(out.events, std::back_inserter(rest.events));
    }

    const Time next = core.next_deadline();
    ensure(next > now() || core.has_unfinished_work(), "the next deadline is not in the future");
    ensure(core.requests().waiting() == waiting_.size(), "a reply is lost");
    ensure(waiting_.empty() || next <= waiting_.begin()->second.deadline,
           "the core would sleep through a request's deadline");
    const SaScheduler& scheduler = port().scheduler();
    if (port().info().active && scheduler.queued() + scheduler.in_flight() > 0)
        ensure(next != Time::max(), "a query is stuck without a deadline");
}

void World::next_turn()
{
    core.start_turn(now());
    turn();
}

bool World::is_shared(const Request& request)
{
    turn();
    return table.find(request, now()).has_value();
}

void World::advance(Time limit)
{
    const Time scripted = agenda_.empty() ? Time::max() : agenda_.begin()->first;
    core.start_turn(std::min({limit, scripted, core.next_deadline()}));
    if (scripted <= now())
        agenda_.extract(agenda_.begin()).mapped()();
    turn();
}

void World::run_for(Duration span)
{
    const Time end = now() + span;
    turn();
    while (now() < end && !core.has_unfinished_work())
        advance(end);
}

void World::after(Duration delay, std::function<void()> action)
{
    agenda_.emplace(now() + delay, std::move(action));
}

void World::port_event()
{
    core.on_port_event(our_port);
    core.update_port(our_port, subnet.port_info());
    turn();
}

void World::notice(size_t node)
{
    core.on_notices(our_port, {gid_of(node).guid});
    turn();
}

} // namespace ibr::scenario
