// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"

#include <sys/eventfd.h>

#include <mutex>
#include <utility>

namespace ibr {

// Hands items from other threads to the loop, in batches.
template <typename Item>
class Inbox {
public:
    // May outlive the inbox, as a thread stuck in getaddrinfo does.
    class Slot {
    public:
        // False if that many items are waiting already.
        bool post(Item item, size_t limit = SIZE_MAX)
        {
            std::unique_lock lock(mutex_);
            if (items_.size() >= limit)
                return false;
            items_.push_back(std::move(item));
            const bool is_first = items_.size() == 1;
            lock.unlock();
            if (is_first)
                eventfd_write(bell_.get(), 1);
            return true;
        }

    private:
        friend class Inbox;

        std::vector<Item> take()
        {
            eventfd_t rings = 0;
            eventfd_read(bell_.get(), &rings);
            const std::lock_guard lock(mutex_);
            return std::exchange(items_, {});
        }

        Fd bell_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
        std::mutex mutex_;
        std::vector<Item> items_;
    };

    Inbox(EventLoop& loop, std::function<void(std::vector<Item>)> receive)
        : watch_(loop, slot_->bell_.get(),
                 [slot = slot_, receive = std::move(receive)](uint32_t) { receive(slot->take()); })
    {
        watch_.go_first();
    }

    // What the handler would have got next.
    std::vector<Item> take() { return slot_->take(); }
    [[nodiscard]] std::shared_ptr<Slot> slot() const { return slot_; }

private:
    std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
    Watch watch_;
};

} // namespace ibr
