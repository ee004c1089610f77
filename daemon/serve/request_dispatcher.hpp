// SPDX-License-Identifier: MIT
#pragma once

#include "resolver.hpp"

#include <functional>
#include <unordered_map>

namespace ibr {

// Takes the requests of every front end to the core, and each outcome back to whoever asked.
class RequestDispatcher {
public:
    using Done = std::function<void(const Request&, const Outcome&)>;

    explicit RequestDispatcher(Resolver& resolver) : resolver_(resolver) {}

    // Calls done() once: before returning, or else later, in which case it returns an ID.
    template <typename Callback>
    std::optional<RequestId> submit(const Request& request, Callback done)
    {
        const auto result = resolver_.submit(request);
        if (const auto* outcome = std::get_if<Outcome>(&result)) {
            announce(request, *outcome);
            done(request, *outcome);
            return std::nullopt;
        }
        return waiting_.emplace(std::get<RequestId>(result), std::move(done)).first->first;
    }

    // Its done() is not called. An ID that has been answered is ignored.
    void cancel(RequestId id);
    void deliver(const std::vector<Reply>& replies);

    void count_malformed() { resolver_.count_malformed(); }
    void count_repeat(EndpointId endpoint) { resolver_.count_repeat(endpoint); }
    Owner new_owner() { return Owner{next_owner_++}; }
    // Sees every outcome; an empty function for nobody.
    void set_observer(Done observer) { observer_ = std::move(observer); }
    [[nodiscard]] bool is_watched() const;
    [[nodiscard]] const Resolver& resolver() const { return resolver_; }

private:
    void announce(const Request& request, const Outcome& outcome) const;

    Resolver& resolver_;
    std::unordered_map<RequestId, Done> waiting_;
    uint64_t next_owner_ = static_cast<uint64_t>(Owner::first_client);
    Done observer_;
};

// The name, IP address, GID or LID that a request is for.
std::string destination_text(const Request& request);

} // namespace ibr
