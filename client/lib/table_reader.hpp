// SPDX-License-Identifier: MIT
#pragma once

#include "clock.hpp"
#include "place.hpp"
#include "table_layout.hpp"

#include <atomic>

namespace ibr::client {

// The daemon's shared table, followed across restarts.
//
// Readers leave no trace, so there is no telling when an old mapping could be unmapped. A new file
// is moved over the old one's addresses instead, which the kernel does in one step. A lookup that
// spans the move could take its key from one file and its answer from the other, under slot
// sequences that happen to be equal; `epoch_` is a second sequence lock that catches this.
class TableReader {
public:
    TableReader() = default;
    TableReader(const TableReader&) = delete;
    TableReader& operator=(const TableReader&) = delete;
    ~TableReader();

    // No system call, no lock and no store to shared memory.
    bool find(const table::Key& key, table::Answer& answer) const
    {
        const uint64_t epoch = epoch_.load(std::memory_order_acquire);
        return epoch % 2 == 0 &&
               table::find(*table_, key, static_cast<uint64_t>(coarse_now().count()), answer) &&
               epoch_.load(std::memory_order_acquire) == epoch;
    }

    // False once the daemon has stopped, but not while it is merely idle.
    [[nodiscard]] bool is_mapped() const
    {
        return epoch_.load(std::memory_order_acquire) % 2 == 0 &&
               table::load(table_->header.retired) == 0;
    }

    // For after a miss: looks for a new file if this one seems abandoned. True if it took one.
    bool refresh(const Place& place);

private:
    [[nodiscard]] bool is_live() const;
    bool adopt(int file);
    bool install(void* mapping);

    std::atomic<uint64_t> epoch_{1}; // odd while there is no table, or it is being replaced
    table::Layout* table_ = nullptr; // set once, before the first even epoch

    // A child forked while this is set does without new tables, and is right all the same.
    alignas(64) std::atomic<bool> refreshing_{false};
    std::atomic<Time::rep> next_look_{0};
    dev_t device_ = 0;
    ino_t inode_ = 0;
    bool lost_ = false;
};

} // namespace ibr::client
