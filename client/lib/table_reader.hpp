// SPDX-License-Identifier: MIT
// Reads the daemon's shared table, and follows it across restarts.
#pragma once

#include "clock.hpp"
#include "daemon_address.hpp"
#include "table_layout.hpp"

#include <atomic>

namespace ibr::client {

// Threads read the table without registering, so we never know when an old mapping is safe to
// unmap. Instead, the kernel moves the new file over the old one's addresses in one step.
//
// A lookup that spans that move could read its key from one file and its answer from the other. The
// slot's own sequence lock misses this if both files have the same sequence number there. `epoch_`
// is a second sequence lock that catches it.
class TableReader {
public:
    TableReader() = default;
    TableReader(const TableReader&) = delete;
    TableReader& operator=(const TableReader&) = delete;
    ~TableReader();

    // This makes no system call, takes no lock and writes nothing that threads share.
    bool find(const table::Key& key, table::Answer& answer) const
    {
        const uint64_t epoch = epoch_.load(std::memory_order_acquire);
        return epoch % 2 == 0 &&
               table::find(*table_, key, static_cast<uint64_t>(coarse_now().count()), answer) &&
               epoch_.load(std::memory_order_acquire) == epoch;
    }

    // Returns false once the daemon has stopped, but true while it is merely idle.
    [[nodiscard]] bool is_mapped() const
    {
        return epoch_.load(std::memory_order_acquire) % 2 == 0 &&
               table::load(table_->header.retired) == 0;
    }

    // Call this after a miss. If the daemon's lease on the present file has run out, it looks for
    // a new file, and returns true if it mapped one.
    bool refresh(const DaemonAddress& address);

private:
    [[nodiscard]] bool is_live() const;
    bool adopt(int file);
    bool install(void* mapping);

    std::atomic<uint64_t> epoch_{1}; // odd while there is no table, or it is being replaced
    table::Layout* table_ = nullptr; // set once, before the first even epoch

    // A child that is forked while this is set never maps a new file. Its answers are still right,
    // because it asks the daemon.
    alignas(64) std::atomic<bool> refreshing_{false};
    std::atomic<Time::rep> next_look_{0};
    dev_t device_ = 0;
    ino_t inode_ = 0;
    bool lost_ = false; // a failed mremap() may have unmapped table_
};

} // namespace ibr::client
