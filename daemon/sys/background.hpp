// SPDX-License-Identifier: MIT
// Runs blocking work on other threads, and delivers its results on the event loop.
#pragma once

#include "inbox.hpp"

#include <thread>

namespace ibr {

// Each job gets a thread of its own, so callers must limit the number of jobs. Nobody joins these
// threads, so a dead name server or file server cannot hold up an exit.
class Background {
public:
    explicit Background(EventLoop& loop)
        : inbox_(loop, [](const std::vector<std::function<void()>>& completions) {
              for (const auto& complete : completions)
                  complete();
          })
    {
    }

    // work() must use only what it captured by value, and may throw only std::bad_alloc. done() is
    // called on the loop with its result. If no thread can be started, or work() runs out of
    // memory, done() gets a default-constructed result.
    template <typename Work, typename Done>
    void run(Work work, Done done)
    {
        const auto slot = inbox_.slot();
        const auto give_up = [done] { done(decltype(work()){}); };
        try {
            std::thread([slot, work, done, give_up] {
                try {
                    slot->post([done, result = work()]() mutable { done(std::move(result)); });
                } catch (const std::bad_alloc&) {
                    slot->post(give_up);
                }
            }).detach();
        } catch (const std::system_error&) {
            slot->post(give_up);
        }
    }

    // Takes the only pointer to an object whose destructor may block. When the last copy of the
    // result has gone, the object is destroyed on a thread of its own. Once the loop has stopped,
    // no new thread is started. The object then goes with the inbox, which a running job may keep
    // alive.
    template <typename Object>
    std::shared_ptr<Object> adopt(std::shared_ptr<Object> object)
    {
        if (!object)
            return nullptr;
        Object* const address = object.get();
        return {address, [weak_slot = std::weak_ptr(inbox_.slot()),
                          object = std::move(object)](Object*) mutable {
                    if (const auto slot = weak_slot.lock())
                        slot->post([object = std::move(object)]() mutable {
                            destroy_on_a_thread(std::move(object));
                        });
                    object.reset(); // weak pointers would keep this deleter alive
                }};
    }

private:
    static void destroy_on_a_thread(std::shared_ptr<void> object)
    {
        try {
            std::thread([object = std::move(object)] {}).detach();
        } catch (const std::system_error&) {
            return; // the object has been destroyed on this thread
        }
    }

    Inbox<std::function<void()>> inbox_;
};

} // namespace ibr
