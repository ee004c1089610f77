// SPDX-License-Identifier: MIT
// The one cache behind names, addresses and paths, and the only place where an answer leaves one.
#pragma once

#include "context.hpp"
#include "limits.hpp"
#include "reverse_index.hpp"

#include <map>
#include <set>
#include <utility>

namespace ibr {

// Holds answers, recent failures, and the lookups in progress with the requests that wait for each.
//
// Whenever an answer is erased, evicted or changed, the cache puts an invalidation in the outbox.
// So a copy in the shared table never outlives its original, and no caller has to see to that.
//
// The maps are ordered because clients choose the keys, and could flood a hash table.
template <typename Key, typename Value, typename Work, typename Order = std::less<Key>>
class Cache {
public:
    struct Entry {
        Value value;
        Time learned; // the source gave this answer no earlier than this
        Time refresh_at;
        Origin origin{};
        bool used = false;
        uint32_t index_position = 0;
        Time stored{};

        // A reload may have lowered the maximum age since the refresh point was drawn.
        [[nodiscard]] Time good_until(Duration max_age) const
        {
            return std::min(refresh_at, learned + max_age / 10 * 9);
        }

        [[nodiscard]] StageResult<Value> result(Duration max_age) const
        {
            return {.value = value,
                    .origin = origin,
                    .learned = learned,
                    .good_until = good_until(max_age)};
        }

        [[nodiscard]] bool satisfies(const LookupOptions& options, Time now, Duration max_age) const
        {
            return learned >= options.since || (!options.only_since && now < learned + max_age);
        }
    };
    using Answers = std::map<Key, Entry, Order>;
    using Item = typename Answers::value_type;

    struct Failure {
        Cause cause{};
        Time learned;
        Time expiry;
        bool used = false;
        Time stored{};
    };

    struct Lookup {
        std::set<RequestId> waiters;
        Work work{};
    };

    explicit Cache(Context& context) : context_(context) {}
    Cache(const Cache&) = delete;
    Cache& operator=(const Cache&) = delete;
    virtual ~Cache() = default;

    // Marks the entry as used, which protects it from eviction for a while.
    Entry* find(const Key& key) { return touch(answers_, key); }

    // The cause of a failure that is recent enough for these options, or Cause::none.
    Cause failure(const Key& key, const LookupOptions& options, Time now)
    {
        const Failure* failure = touch(failures_, key);
        const bool counts = failure && (failure->learned >= options.since ||
                                        (!options.only_since && now < failure->expiry));
        return counts ? failure->cause : Cause::none;
    }

    // When the key's answer or failure was learned, whichever is later.
    [[nodiscard]] Time last_learned(const Key& key) const
    {
        const auto answer = answers_.find(key);
        const auto failure = failures_.find(key);
        return std::max(answer == answers_.end() ? Time::min() : answer->second.learned,
                        failure == failures_.end() ? Time::min() : failure->second.learned);
    }

    void store(const Key& key, Entry entry, size_t capacity)
    {
        failures_.erase(key);
        // An evicted answer can no longer be invalidated, so its copies must go with it.
        while (const auto victim = choose_victim(answers_, answer_hand_, key, capacity)) {
            newest_evicted_ = std::max(newest_evicted_, (*victim)->second.learned);
            erase_at(*victim);
            // After a reload has lowered the capacity, the excess goes a part at a time.
            if (answers_.size() >= capacity && context_.budget.spend() == 0)
                break;
        }
        entry.stored = context_.now;
        const auto [item, is_new] = answers_.try_emplace(key, entry);
        if (!is_new) {
            if (item->second.value != entry.value)
                invalidate(*item, context_.out.invalidations);
            index_.remove(index_key(*item), *item);
            item->second = std::move(entry);
        }
        index_.add(index_key(*item), *item);
    }

    // An older answer stays. The caller erases it if the failure disproves it.
    void fail(const Key& key, Failure failure)
    {
        if (const auto victim = choose_victim(failures_, failure_hand_, key, limits::failures))
            failures_.erase(*victim);
        failure.stored = context_.now;
        failures_.insert_or_assign(key, failure);
    }

    // Returns whether there was an answer.
    bool erase(const Key& key)
    {
        const auto item = answers_.find(key);
        if (item == answers_.end())
            return false;
        erase_at(item);
        return true;
    }

    // Looks at every answer, so it is for rare events. Returns the number erased.
    template <typename Predicate>
    size_t erase_if(Predicate predicate)
    {
        const size_t before = answers_.size();
        for (auto item = answers_.begin(); item != answers_.end();)
            item = predicate(item->first, item->second) ? erase_at(item) : std::next(item);
        return before - answers_.size();
    }

    // Erases every answer and failure in constant time. Returns the number of answers.
    size_t clear()
    {
        const size_t count = answers_.size();
        invalidate_all(context_.out.invalidations);
        index_.clear();
        context_.budget.discard(answers_);
        clear_failures();
        return count;
    }

    void clear_failures() { context_.budget.discard(failures_); }
    void erase_failure(const Key& key) { failures_.erase(key); }

    // The lookup for this key, and whether it is new.
    std::pair<Lookup&, bool> open(const Key& key)
    {
        const auto [position, is_new] = lookups_.try_emplace(key);
        return {position->second, is_new};
    }

    Lookup* lookup(const Key& key)
    {
        const auto position = lookups_.find(key);
        return position == lookups_.end() ? nullptr : &position->second;
    }

    // Removes a waiter from a lookup. Returns the lookup if nobody waits for it any more.
    Lookup* leave(const Key& key, RequestId waiter)
    {
        Lookup* left = lookup(key);
        return left && left->waiters.erase(waiter) > 0 && left->waiters.empty() ? left : nullptr;
    }

    std::optional<Lookup> close(const Key& key)
    {
        auto node = lookups_.extract(key);
        return node ? std::optional{std::move(node.mapped())} : std::nullopt;
    }

    [[nodiscard]] const Answers& answers() const { return answers_; }
    [[nodiscard]] const std::map<Key, Failure, Order>& failures() const { return failures_; }
    [[nodiscard]] const std::map<Key, Lookup, Order>& lookups() const { return lookups_; }

protected:
    // These two name the answers that may have come from this entry, or from any entry.
    virtual void invalidate(const Item& item, Invalidations& out) const = 0;
    virtual void invalidate_all(Invalidations& out) const = 0;
    // What index() files the entry under.
    [[nodiscard]] virtual uint64_t index_key(const Item& /*item*/) const { return 0; }

    [[nodiscard]] const ReverseIndex<Item>& index() const { return index_; }
    // No answer that was learned after this time has been evicted.
    [[nodiscard]] Time newest_evicted() const { return newest_evicted_; }

    Context& context_;

private:
    typename Answers::iterator erase_at(typename Answers::iterator item)
    {
        invalidate(*item, context_.out.invalidations);
        index_.remove(index_key(*item), *item);
        return answers_.erase(item);
    }

    template <typename Map>
    static typename Map::mapped_type* touch(Map& items, const Key& key)
    {
        const auto position = items.lower_bound(key);
        if (position == items.end() || position->first != key)
            return nullptr;
        position->second.used = true;
        return &position->second;
    }

    // What to evict to make room for the key, if anything. This is the clock algorithm: the hand
    // spares whatever was used since it last came by.
    template <typename Map>
    static std::optional<typename Map::iterator> choose_victim(Map& items, std::optional<Key>& hand,
                                                               const Key& key, size_t capacity)
    {
        if (items.empty() || items.size() < capacity || items.contains(key))
            return std::nullopt;
        auto victim = hand ? items.upper_bound(*hand) : items.begin();
        for (;; ++victim) {
            if (victim == items.end())
                victim = items.begin();
            if (!std::exchange(victim->second.used, false))
                break;
        }
        hand = victim->first;
        return victim;
    }

    Answers answers_;
    ReverseIndex<Item> index_;
    std::map<Key, Failure, Order> failures_;
    std::map<Key, Lookup, Order> lookups_;
    std::optional<Key> answer_hand_;
    std::optional<Key> failure_hand_;
    Time newest_evicted_ = Time::min();
};

} // namespace ibr
