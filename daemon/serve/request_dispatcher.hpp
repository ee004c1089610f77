// SPDX-License-Identifier: MIT
// Takes the requests of every front end to the core, and each outcome back to whoever asked.
#pragma once

#include "client_users.hpp"
#include "shared_table.hpp"

#include <functional>
#include <unordered_map>

namespace ibr {

// These outlast KernelService, which a reload may stop and start.
struct KernelCounts {
    uint64_t answered = 0;
    uint64_t refused = 0;
    uint64_t left_to_others = 0;
};

class RequestDispatcher {
public:
    using Done = std::function<void(const Request&, const Outcome&)>;

    RequestDispatcher(Resolver& resolver, SharedTable& table) : resolver_(resolver), table_(table)
    {
    }

    // Returns the outcome if there is one at once. Otherwise call when_done() with the ID. A
    // request that came by ACM is looked for in the shared table first, as its client could have
    // done itself.
    std::variant<Outcome, RequestId> resolve(const Request& request,
                                             const acm::Resolve* as_sent = nullptr);
    void when_done(RequestId id, Done done) { waiting_.emplace(id, std::move(done)); }

    // Calls done() once. If that cannot be before it returns, it returns an ID for cancel().
    template <typename Callback>
    std::optional<RequestId> submit(const Request& request, Callback done)
    {
        const auto result = resolve(request);
        if (const auto* outcome = std::get_if<Outcome>(&result)) {
            done(request, *outcome);
            return std::nullopt;
        }
        when_done(std::get<RequestId>(result), std::move(done));
        return std::get<RequestId>(result);
    }

    // The request's done() is then not called. An ID that has been answered is ignored.
    void cancel(RequestId id);
    void deliver(const std::vector<Reply>& replies);

    void count_malformed() { resolver_.count_malformed(); }
    // For a path that has gone to a client which would otherwise have asked the SA.
    void count_answer(ClientKind client, const Path& path)
    {
        resolver_.savings().count_answer(client, path);
    }
    KernelCounts& kernel_counts() { return kernel_counts_; }

    // Each connection is an owner for as long as it lasts.
    Owner add_owner(const ClientIdentity& client);
    void remove_owner(Owner owner) { clients_.erase(owner); }
    // Returns null for the kernel.
    [[nodiscard]] const ClientIdentity* client_of(Owner owner) const;

    // The observer sees every outcome. An empty function removes it.
    void set_observer(Done observer) { observer_ = std::move(observer); }
    [[nodiscard]] const Resolver& resolver() const { return resolver_; }

private:
    void announce(const Request& request, const Outcome& outcome);

    Resolver& resolver_;
    SharedTable& table_;
    std::unordered_map<RequestId, Done> waiting_;
    uint64_t next_owner_ = static_cast<uint64_t>(Owner::first_client);
    std::unordered_map<Owner, ClientIdentity> clients_;
    KernelCounts kernel_counts_;
    Done observer_;
};

// The name, IP address, GID or LID that a request is for.
std::string destination_text(const Request& request);

} // namespace ibr
