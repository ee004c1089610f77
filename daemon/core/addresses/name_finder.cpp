// SPDX-License-Identifier: MIT
// Queues name lookups, gives each owner a turn, and caches the results.
#include "addresses/name_finder.hpp"

namespace ibr {
namespace {

using namespace std::chrono_literals;

// getaddrinfo does not tell a record's time to live, so a name in use is checked often.
constexpr Duration recheck_interval = 60s;

} // namespace

StageResult<std::vector<Address>> NameFinder::find(const Address& name,
                                                   const LookupOptions& options)
{
    const NameCache::Entry* entry = cache_.find(name);
    const Cause failure = cache_.failure(name, options, context_.now);
    if (entry && entry->satisfies(options, context_.now, context_.policy.addresses.max_age)) {
        auto found = entry->result(context_.policy.addresses.max_age);
        if (context_.now >= found.good_until && failure == Cause::none &&
            queue_.size() < limits::refreshes)
            start(name, options.owner);
        return found;
    }
    if (failure != Cause::none)
        return {.cause = failure};

    NameCache::Lookup& lookup = start(name, options.owner);
    lookup.waiters.insert(options.waiter);
    return {.cause = Cause::pending, .merged = lookup.waiters.size() > 1};
}

NameFinder::NameCache::Lookup& NameFinder::start(const Address& name, Owner owner)
{
    auto [lookup, is_new] = cache_.open(name);
    if (is_new) {
        // The resolver gets half of server.timeout, which leaves the multicast protocol the rest.
        lookup.work = {queue_.push(owner, name),
                       context_.now + context_.policy.request_timeout / 2};
        deadlines_.emplace(lookup.work.deadline, name);
    }
    return lookup;
}

void NameFinder::leave(const Address& name, RequestId waiter)
{
    if (cache_.leave(name, waiter))
        finish(name);
}

void NameFinder::finish(const Address& name)
{
    if (const auto lookup = cache_.close(name)) {
        queue_.remove(lookup->work.position);
        deadlines_.erase({lookup->work.deadline, name});
        context_.wake(lookup->waiters);
    }
}

void NameFinder::fail(const Address& name)
{
    cache_.fail(name, {Cause::unknown_address, context_.now,
                       context_.now + context_.policy.addresses.failure_age});
    finish(name);
}

void NameFinder::on_result(const Address& name, std::optional<std::vector<Address>> addresses)
{
    asked_.erase(name);
    if (addresses && addresses->size() > limits::addresses_per_name)
        addresses->erase(addresses->begin() + limits::addresses_per_name, addresses->end());

    if (!addresses || addresses->empty()) {
        // If the resolver could not say, an old answer stays until it expires.
        if (addresses)
            cache_.erase(name);
        fail(name);
        return;
    }
    const Duration lifetime = std::min(recheck_interval, context_.policy.addresses.max_age);
    cache_.store(
        name, {std::move(*addresses), context_.now, context_.refresh_point(context_.now, lifetime)},
        limits::names);
    finish(name);
}

bool NameFinder::knows(const Address& name) const
{
    const auto entry = cache_.answers().find(name);
    return entry != cache_.answers().end() &&
           context_.now < entry->second.learned + context_.policy.addresses.max_age;
}

std::vector<Address> NameFinder::cached(const Address& name) const
{
    const auto entry = cache_.answers().find(name);
    return entry == cache_.answers().end() ? std::vector<Address>{} : entry->second.value;
}

void NameFinder::invalidate(const Address& name)
{
    cache_.erase(name);
    cache_.erase_failure(name);
}

void NameFinder::expire()
{
    while (next_deadline() <= context_.now)
        fail(Address{deadlines_.begin()->second});
}

void NameFinder::dispatch()
{
    // A name server may be slow, so the last half of the lookups is kept for owners that have none.
    Owner chosen{};
    const auto may_ask = [&](Owner owner) {
        chosen = owner;
        return asked_.size() < limits::name_lookups / 2 ||
               std::none_of(asked_.begin(), asked_.end(),
                            [&](const auto& item) { return item.second == owner; });
    };
    while (asked_.size() < limits::name_lookups) {
        const auto name = queue_.pop_if(may_ask);
        if (!name)
            return;
        if (asked_.emplace(*name, chosen).second)
            context_.out.name_lookups.push_back(*name);
    }
}

} // namespace ibr
