// SPDX-License-Identifier: MIT
// The real Resolver between a Subnet and a scripted clock, in the daemon's own turns.
#pragma once

#include "subnet.hpp"
#include "table_in_memory.hpp"

#include <functional>
#include <stdexcept>

namespace ibr::scenario {

// Throws std::logic_error, saying what does not hold.
void ensure(bool holds, const char* what);

// What becomes of one query.
struct Fate {
    Duration delay = 200us;
    bool lost = false;
    bool busy = false;
};

// Small values make a small subnet reach the limits.
struct Sizes {
    size_t entries_per_turn = limits::entries_per_turn;
    uint32_t table_slots = table::slot_count;
};

// Whatever the scenario, every turn ensures that no request has two replies or none by its
// deadline, that the window holds, and that the core neither spins nor sleeps on unfinished work.
class World {
public:
    explicit World(Subnet initial = Subnet(64), const Policy& policy = {}, uint64_t seed = 1,
                   Time start = start_time, Sizes sizes = {});

    // A ticket is an index into the outcomes. A batch arrives within one turn.
    using Ticket = size_t;
    Ticket ask(const Request& request);
    Ticket submit(const Request& request); // without ending the turn
    void cancel(Ticket ticket);
    Outcome await(Ticket ticket);
    Outcome resolve(const Request& request) { return await(ask(request)); }

    // Finishes the present turn. next_turn() begins another first, at the same time.
    void turn();
    void next_turn();
    void run_for(Duration span);
    void after(Duration delay, std::function<void()> action);
    void port_event();
    void notice(size_t node);
    // Finishes the turn, and tells whether a client would find the answer in the shared table.
    bool is_shared(const Request& request);

    [[nodiscard]] Time now() const { return core.now(); }
    [[nodiscard]] const Port& port() const { return core.ports().at(our_port); }
    [[nodiscard]] size_t waiting() const { return waiting_.size(); }
    // Since the start or the last reset of `sent`.
    template <typename Kind = sa::GetPath>
    [[nodiscard]] size_t queries() const
    {
        return sent.at(kind_index<Kind>());
    }

    Subnet subnet;
    FakeRoutes routes;
    Resolver core;
    TableInMemory table;

    // If this is set, turn() and run_for() return while the core still has work for later turns.
    bool pauses_for_unfinished_work = false;

    std::array<size_t, sa::query_names.size()> sent{};
    std::set<sa::Trap> subscriptions;
    std::map<Ticket, Outcome> outcomes;
    Outbox rest; // all but the replies and the SA's queries, for the scenario to act on

    // The SA reads the subnet when the query is sent; the delay is all on the way back.
    std::function<Fate(const SaSend&)> fate = [](const SaSend&) { return Fate{}; };
    // Each replaces the default, which is to follow `fate`, and to keep the outcome.
    std::function<void(const SaSend&)> on_query;
    std::function<void(const Request&, const Outcome&)> on_outcome;

private:
    struct Waiting {
        Ticket ticket;
        Time deadline;
    };

    void carry(const SaSend& send);
    void record(Ticket ticket, const Request& request, const Outcome& outcome);
    void advance(Time limit);
    void step();

    std::multimap<Time, std::function<void()>> agenda_;
    std::map<RequestId, Waiting> waiting_;
    Ticket next_ticket_ = 0;
};

} // namespace ibr::scenario
