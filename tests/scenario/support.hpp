// SPDX-License-Identifier: MIT
#pragma once

#include "catch.hpp"
#include "world.hpp"

namespace ibr::scenario {

template <typename Edit>
Policy policy_with(Edit edit)
{
    Policy policy;
    edit(policy);
    return policy;
}

inline Policy without_bulk()
{
    return policy_with([](Policy& policy) { policy.sa.bulk = false; });
}

inline Policy with_notices()
{
    return policy_with([](Policy& policy) { policy.sa.notices = true; });
}

inline Request path_to(size_t node, Path constraints)
{
    constraints.dgid = gid_of(node);
    return {.hint = {constraints}, .owner = Owner::first_client};
}

inline Request path_to_lid(Lid lid)
{
    return {.hint = {{.dlid = lid}}, .owner = Owner::first_client};
}

inline Request in_mode(Request::Mode mode, Request request)
{
    request.mode = mode;
    return request;
}

inline Request owned_by(Owner owner, Request request)
{
    request.owner = owner;
    return request;
}

inline auto always(Fate fate)
{
    return [fate](const SaSend&) { return fate; };
}

// An SA that works on one query at a time.
inline auto queueing(const World& world, Duration service_time)
{
    return [&world, service_time, free_at = world.now()](const SaSend&) mutable {
        free_at = std::max(free_at, world.now()) + service_time;
        return Fate{.delay = free_at - world.now()};
    };
}

template <typename... Kinds>
auto losing()
{
    return [](const SaSend& send) {
        return Fate{.lost = (std::holds_alternative<Kinds>(send.query) || ...)};
    };
}

inline size_t log_lines(const World& world, std::string_view text)
{
    return std::ranges::count_if(world.rest.events, [&](const Event& event) {
        return event.text.find(text) != std::string::npos;
    });
}

inline bool is_cached(World& world, size_t node)
{
    return static_cast<bool>(world.resolve(in_mode(Request::Mode::nodelay, path_to(node))));
}

// Asks for nodes 1 to `count` in one turn, and returns the number that get a path.
inline size_t burst(World& world, size_t count)
{
    std::vector<World::Ticket> tickets;
    for (size_t node = 1; node <= count; ++node)
        tickets.push_back(world.submit(path_to(node)));
    world.turn();
    size_t answered = 0;
    for (const World::Ticket ticket : tickets)
        answered += world.await(ticket) ? 1 : 0;
    return answered;
}

// Silences the SA until the core has noticed.
inline void lose_sa(World& world)
{
    world.fate = always({.lost = true});
    world.resolve(in_mode(Request::Mode::query_sa, path_to(0)));
    REQUIRE(world.port().scheduler().health() == SaHealth::down);
}

} // namespace ibr::scenario
