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

    // work() must use only what it captured by value, and must not throw. done() is called on the
    // loop with its result. If no thread can be started, done() gets a default-constructed result.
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
