// SPDX-License-Identifier: MIT
#pragma once

#include "cache.hpp"
#include "context.hpp"
#include "fair_queue.hpp"

namespace ibr {

// Turns names into IP addresses through the system resolver.
class NameFinder {
public:
    explicit NameFinder(Context& context) : context_(context), cache_(context) {}

    StageResult<std::vector<Address>> find(const Address& name, const LookupOptions& options);
    void leave(const Address& name, RequestId waiter);

    // Every name in the outbox must come back here once, however late. Nothing stands for a
    // resolver that could not say, and an empty list for one that says there is no such name.
    void on_result(const Address& name, std::optional<std::vector<Address>> addresses);
    [[nodiscard]] bool knows(const Address& name) const;
    // However old.
    [[nodiscard]] std::vector<Address> cached(const Address& name) const;
    // One name, or all.
    void forget(const std::optional<Address>& only);

    void expire();
    void dispatch();
    [[nodiscard]] Time next_deadline() const;

private:
    struct Work {
        FairQueue<Address>::Position position;
        Time deadline;
    };
    using NameCache = Cache<Address, std::vector<Address>, Work>;

    NameCache::Lookup& start(const Address& name, Owner owner);
    void finish(const Address& name);
    void fail(const Address& name);

    Context& context_;
    NameCache cache_;
    FairQueue<Address> queue_;
    std::set<std::pair<Time, Address>> deadlines_;
    std::map<Address, Owner> asked_; // outlives a lookup, since getaddrinfo cannot be interrupted
};

} // namespace ibr
