// SPDX-License-Identifier: MIT
// The `rails` command: it lists the endpoints at which each name has an address.
#include "handlers.hpp"
#include "misses.hpp"
#include "request_group.hpp"

namespace ibr::control {
namespace {

class RailListing : public Task {
public:
    RailListing(const CommandContext& context, const RailsCommand& command,
                ReplyTo<RailsCommand> reply)
        : resolver_(context.daemon.resolver), reply_(reply), owner_(context.owner),
          waiting_(context.daemon.dispatcher)
    {
        for (const End& destination : command.destinations.ends)
            if (const auto* name = std::get_if<Address>(&destination))
                names_.push_back(*name);
    }

    Time step() override
    {
        // Each name takes a lookup of the IP route from every endpoint to every address.
        const size_t endpoints = resolver_.endpoints().all().size();
        const size_t count =
            std::min(destinations_per_turn / (endpoints + 1) + 1, names_.size() - next_);
        for (size_t i = 0; i < count; ++i)
            ask(names_[next_++]);
        if (count > 0)
            return at_once;
        if (waiting_.empty())
            reply_.finish({});
        return after_next_event;
    }

private:
    void ask(const Address& name)
    {
        const Request request{.destination = name, .rails_only = true, .owner = owner_};
        waiting_.submit(request, [this, name](const Outcome& outcome) {
            for (const Rail& rail : outcome.rails)
                add(name, rail);
        });
    }

    void add(const Address& name, const Rail& rail)
    {
        if (const Endpoint* endpoint = resolver_.endpoints().find(rail.endpoint))
            reply_.add(RailItem{name, rail.address,
                                resolver_.ports().at(rail.endpoint.port).info().name(),
                                endpoint->gid, endpoint->pkey});
    }

    const Resolver& resolver_;
    ReplyTo<RailsCommand> reply_;
    Owner owner_;
    std::vector<Address> names_;
    size_t next_ = 0;
    RequestGroup waiting_;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const RailsCommand& command,
                            ReplyTo<RailsCommand> reply)
{
    return std::make_unique<RailListing>(context, command, reply);
}

} // namespace ibr::control
