// SPDX-License-Identifier: MIT
// A World with a publisher, whose leases reach the core only when the scenario says so.
#pragma once

#include "model_publisher.hpp"
#include "support.hpp"

namespace ibr::scenario {

struct MapWorld : World {
    using World::World;

    LeasedMap survey() { return publisher.survey(subnet, now()); }

    void offer(const MapOffer& offered)
    {
        core.offer_map(gid_of(0).guid, offered);
        turn();
    }

    // The pause makes the lease later than all that has happened, whatever the clocks' tolerance.
    void renew()
    {
        run_for(2s);
        offer(survey());
    }

    // Offers a lease in which the publisher has made a mistake.
    template <typename Edit>
    void renew_with(Edit edit)
    {
        run_for(2s);
        LeasedMap offered = survey();
        fabric::Lease lease = *offered.lease;
        edit(lease);
        offer(LeasedMap{std::make_shared<const fabric::Lease>(lease), offered.view});
    }

    // The publisher goes on believing in this subnet.
    void renew_for(Duration span, const Subnet& believed)
    {
        for (const Time end = now() + span; now() < end;) {
            run_for(2s);
            offer(publisher.survey(believed, now()));
        }
    }

    [[nodiscard]] const PortMap& map() const { return port().paths().map(); }
    [[nodiscard]] std::string state() const { return std::string(to_string(map().state())); }

    bool is_from_map(const Request& request)
    {
        const uint64_t hits = map().counters().hits;
        const Outcome outcome = resolve(request);
        return outcome && map().counters().hits > hits;
    }

    // Whether a client gets what the SA would say now, from the shared table or else the daemon.
    bool is_right(const Request& request)
    {
        turn();
        std::optional<Path> path = table.find(request, now());
        if (const Outcome outcome = path ? Outcome{} : resolve(request); !path && outcome)
            path = outcome.path;
        return path == subnet.path(request.hint);
    }

    [[nodiscard]] size_t cached_paths() const { return port().paths().cache().answers().size(); }

    ModelPublisher publisher;
};

// The map has no aliases, so these paths come from the SA and are cached.
inline Request path_to_alias(size_t node)
{
    return {.hint = {{.dgid = alias_of(node)}}, .owner = Owner::first_client};
}

inline Request asking_sa(Request request)
{
    return in_mode(Request::Mode::query_sa, std::move(request));
}

} // namespace ibr::scenario
