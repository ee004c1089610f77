// SPDX-License-Identifier: MIT
// A background job that a later one can replace, for reading files that may be on a dead server.
#pragma once

#include "background.hpp"

namespace ibr {

// A thread that hangs in open() or read() cannot be stopped. So a new job starts beside it, and the
// old job's result is ignored if it ever comes.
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
        is_running_ = true;
        background_.run(std::move(work), [this, done, number = ++latest_](auto result) {
            --threads_;
            if (number == latest_ && std::exchange(is_running_, false))
                done(std::move(result));
        });
        return true;
    }

    // Whether a job's result is still awaited.
    [[nodiscard]] bool is_running() const { return is_running_; }
    void abandon() { is_running_ = false; }

private:
    Background& background_;
    unsigned threads_ = 0;
    uint64_t latest_ = 0;
    bool is_running_ = false;
};

} // namespace ibr
