// SPDX-License-Identifier: MIT
// Hands items from other threads to the event loop, in batches.
#pragma once

#include "event_loop.hpp"

#include <sys/eventfd.h>

#include <mutex>
#include <utility>

namespace ibr {

// The receiver runs before the ordinary handlers of a turn.
template <typename Item>
class Inbox {
public:
    // The end that other threads post to. It may outlive the inbox, as it does when a thread is
    // stuck in getaddrinfo.
    class Slot {
    public:
        // Drops the item and returns false if `limit` items are already waiting.
        bool post(Item item, size_t limit = SIZE_MAX)
        {
            std::unique_lock lock(mutex_);
            if (items_.size() >= limit)
                return false;
            items_.push_back(std::move(item));
            const bool is_first = items_.size() == 1;
            lock.unlock();
            if (is_first)
                eventfd_write(eventfd_.get(), 1);
            return true;
        }

    private:
        friend class Inbox;

        std::vector<Item> take()
        {
            eventfd_t count = 0;
            eventfd_read(eventfd_.get(), &count);
            const std::lock_guard lock(mutex_);
            return std::exchange(items_, {});
        }

        Fd eventfd_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
        std::mutex mutex_;
        std::vector<Item> items_;
    };

    Inbox(EventLoop& loop, std::function<void(std::vector<Item>)> receive)
        : watch_(loop, slot_->eventfd_.get(),
                 [slot = slot_, receive = std::move(receive)](uint32_t) { receive(slot->take()); })
    {
        watch_.go_first();
    }

    // Takes the waiting items now. The receiver will not get them.
    std::vector<Item> take() { return slot_->take(); }
    [[nodiscard]] std::shared_ptr<Slot> slot() const { return slot_; }

private:
    std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
    Watch watch_;
};

} // namespace ibr
