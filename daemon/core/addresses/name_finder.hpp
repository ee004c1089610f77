// SPDX-License-Identifier: MIT
// Turns names into IP addresses through the system resolver.
#pragma once

#include "cache.hpp"
#include "context.hpp"
#include "fair_queue.hpp"

namespace ibr {

class NameFinder {
public:
    explicit NameFinder(Context& context) : context_(context), cache_(context) {}

    StageResult<std::vector<Address>> find(const Address& name, const LookupOptions& options);
    void leave(const Address& name, RequestId waiter);

    // Every name in the outbox must come back here once, however late. An empty list means that
    // there is no such name. No list means that the resolver could not say.
    void on_result(const Address& name, std::optional<std::vector<Address>> addresses);
    // Whether the name has an answer that has not expired.
    [[nodiscard]] bool knows(const Address& name) const;
    // The name's addresses, however old they are.
    [[nodiscard]] std::vector<Address> cached(const Address& name) const;
    void invalidate(const Address& name);
    void invalidate_everything() { cache_.clear(); }

    void expire();
    void dispatch();
    [[nodiscard]] Time next_deadline() const
    {
        return deadlines_.empty() ? Time::max() : deadlines_.begin()->first;
    }

private:
    struct Work {
        FairQueue<Address>::Position position;
        Time deadline;
    };

    class NameCache : public Cache<Address, std::vector<Address>, Work> {
        using Cache::Cache;
        void invalidate(const Item& item, Invalidations& out) const override
        {
            out.add(item.first);
        }
        void invalidate_all(Invalidations& out) const override { out.everything = true; }
    };

    NameCache::Lookup& start(const Address& name, Owner owner);
    void finish(const Address& name);
    void fail(const Address& name);

    Context& context_;
    NameCache cache_;
    FairQueue<Address> queue_;
    std::set<std::pair<Time, Address>> deadlines_;
    // A name stays here after its lookup has ended, because getaddrinfo cannot be interrupted.
    std::map<Address, Owner> asked_;
};

} // namespace ibr
