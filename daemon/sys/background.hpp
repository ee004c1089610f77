// SPDX-License-Identifier: MIT
#pragma once

#include "inbox.hpp"

#include <thread>

namespace ibr {

// Runs blocking work off the loop, on a thread for each job; callers bound their number. Nobody
// waits for these threads, so a dead name server or file server cannot hold up an exit.
class Background {
public:
    explicit Background(EventLoop& loop)
        : inbox_(loop, [](const std::vector<std::function<void()>>& completions) {
              for (const auto& complete : completions)
                  complete();
          })
    {
    }

    // work() must touch nothing but what it captured by value, and must not throw. Its result
    // goes to done() on the loop, which gets a default value if no thread can be had.
    template <typename Work, typename Done>
    void run(Work work, Done done)
    {
        const auto slot = inbox_.slot();
        try {
            std::thread([slot, work, done] {
                slot->post([done, result = work()]() mutable { done(std::move(result)); });
            }).detach();
        } catch (const std::system_error&) {
            slot->post([done] { done(decltype(work()){}); });
        }
    }

private:
    Inbox<std::function<void()>> inbox_;
};

} // namespace ibr
