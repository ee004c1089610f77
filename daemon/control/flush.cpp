// SPDX-License-Identifier: MIT
// The `flush` command: it drops what is cached for a few destinations in each turn.
#include "handlers.hpp"
#include "misses.hpp"

#include <algorithm>

namespace ibr::control {
namespace {

class Flush : public Task {
public:
    // A short flush is done here, so that it happens even if its client leaves at once.
    Flush(const CommandContext& context, FlushCommand command, ReplyTo<FlushCommand> reply)
        : resolver_(context.daemon.resolver), user_(context.user), command_(std::move(command)),
          destinations_(destinations_in(command_)), reply_(reply)
    {
        if (destinations_.empty())
            flush({});
        else
            result_.misses = {no_misses(resolver_)};
        flush_some();
    }

    // The reply comes after the last piece of work, when the shared table has been brought up to
    // date.
    Time step() override
    {
        if (done_ < destinations_.size()) {
            flush_some();
            return at_once;
        }
        reply_.finish(result_);
        return after_next_event;
    }

private:
    void flush_some()
    {
        const size_t end = std::min(done_ + destinations_per_turn, destinations_.size());
        for (; done_ < end; ++done_)
            flush_and_note(destinations_[done_]);
        if (done_ == destinations_.size())
            log::info("user {} flushed {} and {}", user_, count_text(result_.paths, "path"),
                      count_text(result_.addresses, "address", "addresses"));
    }

    void flush_and_note(const End& destination)
    {
        bool is_known = false;
        bool is_in_map = false;
        for (const auto& [id, port] : resolver_.ports()) {
            if (resolver_.ports_named(port, destination).empty())
                continue;
            is_known = true;
            is_in_map |= covers(command_.ports, port.info().name()) &&
                         port.paths().map().state() == MapState::in_use;
        }
        if (is_in_map)
            result_.set_aside = result_.set_aside.value_or(0) + 1;
        if (!flush(destination) && !is_in_map)
            add_miss(result_.misses, destination, is_known);
    }

    // Returns whether it dropped anything.
    bool flush(const End& destination)
    {
        const uint64_t before = result_.paths + result_.addresses;
        const auto flush_port = [&](std::optional<PortId> port) {
            const auto flushed = resolver_.flush(port, destination);
            result_.paths += flushed.paths;
            result_.addresses += flushed.addresses;
        };
        if (command_.ports) {
            for (const auto& [id, port] : resolver_.ports())
                if (covers(command_.ports, port.info().name()))
                    flush_port(id);
        } else {
            flush_port(std::nullopt);
        }
        return result_.paths + result_.addresses > before;
    }

    Resolver& resolver_;
    uid_t user_;
    FlushCommand command_;
    std::vector<End> destinations_;
    ReplyTo<FlushCommand> reply_;
    size_t done_ = 0;
    FlushResult result_;
};

} // namespace

std::unique_ptr<Task> start(const CommandContext& context, const FlushCommand& command,
                            ReplyTo<FlushCommand> reply)
{
    return std::make_unique<Flush>(context, command, reply);
}

} // namespace ibr::control
