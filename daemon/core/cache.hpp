// SPDX-License-Identifier: MIT
#pragma once

#include "context.hpp"
#include "limits.hpp"

#include <map>
#include <set>
#include <utility>

namespace ibr {

// Answers, recent failures, and the lookups in progress with the requests that wait for each.
//
// The maps are ordered: clients choose the keys, so a hash could be flooded, and paths to one
// destination lie side by side.
template <typename Key, typename Value, typename Work>
class Cache {
public:
    struct Entry {
        Value value;
        Time learned;
        Time refresh_at;
        Origin origin{};
        bool used = false;
        Time stored{};

        // The maximum age may have been lowered since the refresh point was drawn.
        [[nodiscard]] StageResult<Value> found(Duration max_age) const
        {
            return {.value = value,
                    .origin = origin,
                    .learned = learned,
                    .good_until = std::min(refresh_at, learned + max_age / 10 * 9)};
        }

        [[nodiscard]] bool satisfies(const LookupOptions& options, Time now, Duration max_age) const
        {
            return learned >= options.since || (!options.only_since && now < learned + max_age);
        }
    };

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

    Entry* find(const Key& key) { return touch(answers_, key); }

    // The cause of a failure that still counts for this options, or Cause::none.
    Cause failure(const Key& key, const LookupOptions& options, Time now)
    {
        const Failure* failure = touch(failures_, key);
        const bool counts = failure && (failure->learned >= options.since ||
                                        (!options.only_since && now < failure->expiry));
        return counts ? failure->cause : Cause::none;
    }

    // When we last learned anything about the key.
    [[nodiscard]] Time last_news(const Key& key) const
    {
        const auto answer = answers_.find(key);
        const auto failure = failures_.find(key);
        return std::max(answer == answers_.end() ? Time::min() : answer->second.learned,
                        failure == failures_.end() ? Time::min() : failure->second.learned);
    }

    void store(const Key& key, Entry entry, size_t capacity)
    {
        failures_.erase(key);
        while (const auto evicted = make_room(answers_, answer_hand_, key, capacity)) {
            newest_evicted_ = std::max(newest_evicted_, evicted->learned);
            // No later news could contradict a copy that outlived its original.
            if (context_.now < evicted->refresh_at)
                ++context_.revision;
        }
        entry.stored = context_.now;
        answers_.insert_or_assign(key, std::move(entry));
    }

    // Leaves an older answer in place: whether a failure disproves it is the caller's to say.
    void fail(const Key& key, Failure failure)
    {
        make_room(failures_, failure_hand_, key, limits::failures);
        failure.stored = context_.now;
        failures_.insert_or_assign(key, failure);
    }

    bool erase(const Key& key) { return answers_.erase(key) > 0; }

    template <typename Predicate>
    size_t erase_answers(Predicate predicate)
    {
        return std::erase_if(answers_,
                             [&](const auto& item) { return predicate(item.first, item.second); });
    }

    template <typename Predicate>
    void erase_failures(Predicate predicate)
    {
        std::erase_if(failures_, [&](const auto& item) { return predicate(item.first); });
    }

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

    // Returns the lookup if this was the last to wait for it.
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

    [[nodiscard]] const std::map<Key, Entry>& answers() const { return answers_; }
    [[nodiscard]] const std::map<Key, Failure>& failures() const { return failures_; }
    [[nodiscard]] const std::map<Key, Lookup>& lookups() const { return lookups_; }

protected:
    Context& context_;
    Time newest_evicted_ = Time::min(); // when the last-learned of the evicted answers was learned

private:
    template <typename Item>
    static Item* touch(std::map<Key, Item>& items, const Key& key)
    {
        const auto position = items.find(key);
        if (position == items.end())
            return nullptr;
        position->second.used = true;
        return &position->second;
    }

    // Evicts by the clock algorithm: the hand spares what was used since it last came by.
    template <typename Item>
    static std::optional<Item> make_room(std::map<Key, Item>& items, std::optional<Key>& hand,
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
        return std::move(items.extract(victim).mapped());
    }

    std::map<Key, Entry> answers_;
    std::map<Key, Failure> failures_;
    std::map<Key, Lookup> lookups_;
    std::optional<Key> answer_hand_;
    std::optional<Key> failure_hand_;
};

} // namespace ibr
