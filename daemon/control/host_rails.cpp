// SPDX-License-Identifier: MIT
// The `rails` command: it lists the endpoints at which each name has an address.
#include "handlers.hpp"
#include "misses.hpp"

namespace ibr::control {
namespace {

class RailListing : public Task {
public:
    RailListing(const CommandContext& context, const RailsCommand& command,
                ReplyTo<RailsCommand> reply)
        : dispatcher_(context.daemon.dispatcher), reply_(reply), owner_(context.owner)
    {
        for (const End& destination : command.destinations.ends)
            if (const auto* name = std::get_if<Address>(&destination))
                names_.push_back(*name);
    }

    ~RailListing() override
    {
        for (const RequestId id : waiting_)
            dispatcher_.cancel(id);
    }

    Time step() override
    {
        // Each name takes a lookup of the IP route from every endpoint to every address.
        const size_t endpoints = dispatcher_.resolver().endpoints().all().size();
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
        const auto id =
            dispatcher_.submit(request, [this, name](const Request&, const Outcome& outcome) {
                if (outcome.id)
                    waiting_.erase(*outcome.id);
                for (const Rail& rail : outcome.rails)
                    add(name, rail);
            });
        if (id)
            waiting_.insert(*id);
    }

    void add(const Address& name, const Rail& rail)
    {
        const Resolver& resolver = dispatcher_.resolver();
        if (const Endpoint* endpoint = resolver.endpoints().find(rail.endpoint))
            reply_.add(RailItem{name, rail.address,
                                resolver.ports().at(rail.endpoint.port).info().name(),
                                endpoint->gid, endpoint->pkey});
    }

    RequestDispatcher& dispatcher_;
    ReplyTo<RailsCommand> reply_;
    Owner owner_;
    std::vector<Address> names_;
    size_t next_ = 0;
    std::set<RequestId> waiting_;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const RailsCommand& command,
                            ReplyTo<RailsCommand> reply)
{
    return std::make_unique<RailListing>(context, command, reply);
}

} // namespace ibr::control
