// SPDX-License-Identifier: MIT
// Holds log messages for the writer thread, so that the event loop never waits for the log.
#pragma once

#include "log_sink.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>

namespace ibr::log {

// One thread at a time is the writer. If it hangs when the log is to be reopened, a new thread
// takes its place, and the old one ends whenever its system call returns. Nobody joins these
// threads, so each shares the ownership of the queue.
//
// spdlog's thread pool does not fit: its destructor waits for a thread that may hang, and it
// cannot replace that thread.
class Queue : public std::enable_shared_from_this<Queue> {
public:
    // Sends all messages that are not yet written to this destination. The first call starts the
    // writer, which inherits the caller's signal mask.
    void open(Destination destination);

    // If the queue is full, the oldest messages are dropped. The writer reports their number.
    void push(Message message);

    // Waits until everything is written, or until the time is up.
    void flush(std::chrono::milliseconds limit);

private:
    using Lock = std::unique_lock<std::mutex>;

    void run_thread();
    void serve(Lock& lock);
    void write_next(Lock& lock, Sink& sink, const std::string& file);
    void enqueue(Message message);
    Message dequeue();
    template <typename Call>
    void call_unlocked(Lock& lock, const std::string& file, Call call);

    std::mutex mutex_; // never held during I/O
    std::condition_variable changed_;

    std::deque<Message> messages_;
    size_t bytes_ = 0;
    uint64_t dropped_ = 0; // and not yet reported

    Destination destination_;
    bool must_open_ = false;
    uint64_t writer_ = 0; // counts the threads that have become the writer
    bool writer_is_idle_ = false;
    bool has_standby_ = false; // a thread that waits to see whether the writer hangs
    size_t threads_ = 0;
    std::multiset<std::string> busy_files_; // one entry for each thread that is doing I/O
};

} // namespace ibr::log
