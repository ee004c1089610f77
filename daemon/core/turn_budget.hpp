// SPDX-License-Identifier: MIT
// Spreads work on a whole cache over many turns, so that cached answers go out in between.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <memory>
#include <utility>

namespace ibr {

// How many entries the present turn may still check, store or free.
class TurnBudget {
public:
    explicit TurnBudget(size_t entries_per_turn) : per_turn_(entries_per_turn), left_(per_turn_) {}

    void start_turn() { left_ = per_turn_; }

    // Spends up to that many entries, and returns how many it granted.
    size_t spend(size_t wanted = 1)
    {
        const size_t granted = std::min(wanted, left_);
        left_ -= granted;
        return granted;
    }

    // Empties a map or set at once. Its memory is freed by free_discarded().
    template <typename Container>
    void discard(Container& container)
    {
        if (container.empty())
            return;
        discarded_.emplace_back(
            [old = std::make_shared<Container>(std::exchange(container, {}))](TurnBudget& budget) {
                old->erase(old->begin(), std::next(old->begin(), budget.spend(old->size())));
                return old->empty();
            });
    }

    void free_discarded()
    {
        while (!discarded_.empty() && discarded_.front()(*this))
            discarded_.pop_front();
    }

    [[nodiscard]] bool has_discarded() const { return !discarded_.empty(); }

private:
    size_t per_turn_;
    size_t left_;
    std::deque<std::function<bool(TurnBudget&)>> discarded_; // each returns true once it is empty
};

} // namespace ibr
