// SPDX-License-Identifier: MIT
// A round-robin queue, so that one client's backlog does not delay the other clients.
#pragma once

#include "requests/request.hpp"

#include <map>

namespace ibr {

// Owners take turns. Each owner's items leave in the order in which they came.
template <typename Item>
class FairQueue {
public:
    using Position = std::pair<Owner, uint64_t>;

    Position push(Owner owner, Item item)
    {
        return items_.emplace(Position{owner, ++arrivals_}, std::move(item)).first->first;
    }

    void remove(Position position) { items_.erase(position); }

    Item pop()
    {
        return pop_if([](Owner) { return true; }).value();
    }

    // Pops the next item, but skips the owners for which the predicate is false.
    template <typename Predicate>
    std::optional<Item> pop_if(Predicate may_go)
    {
        if (items_.empty())
            return std::nullopt;
        const auto first = after(last_served_);
        auto next = first;
        while (!may_go(next->first.first))
            if (next = after(next->first.first); next == first)
                return std::nullopt;
        last_served_ = next->first.first;
        return std::move(items_.extract(next).mapped());
    }

    [[nodiscard]] bool has(Owner owner) const
    {
        const auto item = items_.lower_bound({owner, 0});
        return item != items_.end() && item->first.first == owner;
    }

    [[nodiscard]] bool empty() const { return items_.empty(); }
    [[nodiscard]] size_t size() const { return items_.size(); }

private:
    auto after(Owner owner)
    {
        const auto next = items_.upper_bound({owner, UINT64_MAX});
        return next == items_.end() ? items_.begin() : next;
    }

    std::map<Position, Item> items_;
    uint64_t arrivals_ = 0;
    Owner last_served_{};
};

} // namespace ibr
