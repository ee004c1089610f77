// SPDX-License-Identifier: MIT
// The relay's event loop: descriptors, timers and buffered stream connections.
#pragma once

#include "packet.hpp"

#include <chrono>
#include <functional>
#include <map>
#include <memory>

namespace lab {

class Loop {
public:
    using Clock = std::chrono::steady_clock;
    using Task = std::function<void()>;
    using Timer = std::pair<Clock::time_point, std::uint64_t>;

    Loop();
    [[noreturn]] void run();

    void watch(int fd, Task on_ready);
    void want_output(int fd, bool wanted);
    void close(int fd);

    Timer after(Clock::duration delay, Task task);
    void cancel(Timer timer) { timers_.erase(timer); }
    // Runs the task before the loop next sleeps.
    void defer(Task task) { deferred_.push_back(std::move(task)); }

private:
    int run_due_tasks();

    int epoll_;
    std::map<int, Task> watched_;
    std::map<Timer, Task> timers_;
    std::vector<Task> deferred_;
    std::uint64_t last_timer_ = 0;
};

// Lives until its peer closes it. Writes never block, and those of one turn go out together.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    static std::shared_ptr<Connection> adopt(Loop& loop, int fd);
    Connection(Loop& loop, int fd) : loop_(loop), fd_(fd) {}

    void write(View header, View body = {});
    // Handles all that the peer has sent so far, its going away included.
    void catch_up();

    // Returns how many bytes it used, or 0 to wait for more.
    std::function<std::size_t(View)> on_data;
    Loop::Task on_close;

private:
    bool read();
    void flush();

    Loop& loop_;
    int fd_;
    Bytes input_, output_;
    std::size_t written_ = 0;
    bool blocked_ = false;
};

} // namespace lab
