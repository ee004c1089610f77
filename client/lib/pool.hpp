// SPDX-License-Identifier: MIT
#pragma once

#include "connection.hpp"

#include <atomic>

namespace ibr::client {

// Idle connections. A lookup has its connection to itself, so none waits for another. There is no
// lock for fork() to catch held: at worst the child loses the use of a slot.
class Pool {
public:
    // False if there is none.
    bool take(Connection& connection)
    {
        for (Slot& slot : slots_) {
            if (!slot.claim(State::idle))
                continue;
            connection.close();
            connection.swap(slot.connection);
            slot.state.store(State::empty, std::memory_order_release);
            if (connection.usable())
                return true;
        }
        connection.close();
        return false;
    }

    // Leaves the connection with the caller if the pool is full.
    void give(Connection& connection)
    {
        for (Slot& slot : slots_) {
            if (slot.claim(State::empty)) {
                connection.swap(slot.connection);
                slot.state.store(State::idle, std::memory_order_release);
                return;
            }
        }
    }

private:
    enum class State { empty, claimed, idle };

    struct Slot {
        std::atomic<State> state{State::empty};
        Connection connection;

        bool claim(State expected)
        {
            return state.compare_exchange_strong(expected, State::claimed,
                                                 std::memory_order_acquire);
        }
    };

    Slot slots_[8];
};

} // namespace ibr::client
