// SPDX-License-Identifier: MIT
// A background job that a later one can replace, for reading files that may be on a dead server.
#pragma once

#include "background.hpp"

namespace ibr {

// A thread that hangs in open() or read() cannot be stopped, so a new job starts beside it. A job's
// result is ignored if a later job has ended first.
class LatestJob {
public:
    static constexpr unsigned max_threads = 16;

    explicit LatestJob(Background& background) : background_(background) {}

    // The arguments are those of Background::run(). Returns false, and changes nothing, if
    // max_threads earlier jobs have not ended.
    template <typename Work, typename Done>
    bool start(Work work, Done done)
    {
        if (threads_ == max_threads)
            return false;
        ++threads_;
        background_.run(std::move(work), [this, done, number = ++latest_](auto result) {
            --threads_;
            if (number <= ended_)
                return;
            ended_ = number;
            done(std::move(result));
        });
        return true;
    }

    // Whether the latest job's result is still awaited.
    [[nodiscard]] bool is_running() const { return ended_ < latest_; }
    void abandon() { ended_ = latest_; }

private:
    Background& background_;
    unsigned threads_ = 0;
    uint64_t latest_ = 0;
    uint64_t ended_ = 0;
};

} // namespace ibr
