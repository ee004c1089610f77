// SPDX-License-Identifier: MIT
// A handle's idle connections, which its threads share without a lock.
#pragma once

#include "connection.hpp"

#include <atomic>

namespace ibr::client {

// A call takes a connection for itself, so it never waits behind another call. There is no lock
// that a child could inherit in a locked state. At worst, fork() costs the child one slot.
class ConnectionPool {
public:
    // Returns false if the pool has no usable connection.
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
