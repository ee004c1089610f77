// SPDX-License-Identifier: MIT
// The daemon's event loop, with watches on descriptors and with timers.
#pragma once

#include "fd.hpp"

#include <sys/epoll.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace ibr {

// CLOCK_REALTIME minus the loop's clock.
inline std::chrono::nanoseconds wall_clock_lead()
{
    return std::chrono::system_clock::now().time_since_epoch() -
           std::chrono::steady_clock::now().time_since_epoch();
}

class Timer;
class Watch;

// Level-triggered epoll with one timerfd behind all timers.
class EventLoop {
public:
    using Time = std::chrono::steady_clock::time_point;

    EventLoop();

    // Runs one turn: waits, calls woke(), and then calls the handlers of everything that is ready.
    void turn(const std::function<void()>& woke);
    // When the present turn began.
    [[nodiscard]] Time now() const { return now_; }

private:
    friend class Timer;
    friend class Watch;

    struct Handler {
        std::function<void(uint32_t)> call;
        bool alive = true;
        bool goes_first = false;
    };

    void arm();
    void fire_timers();

    Fd epoll_;
    Fd timerfd_;
    Time now_ = std::chrono::steady_clock::now();
    Time armed_for_ = Time::max();
    std::multimap<Time, Timer*> timers_;
    // The handlers of destroyed watches live until the turn ends. A handler may destroy its own
    // watch, or a watch whose event comes later in the same turn.
    std::vector<std::unique_ptr<Handler>> ended_;
};

// Calls a handler with the epoll events of a descriptor, which must outlive the watch.
class Watch {
public:
    Watch(EventLoop& loop, int fd, std::function<void(uint32_t)> handler);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Sets the events to wait for. A new watch waits for EPOLLIN.
    void want(uint32_t events);
    // Runs this handler before the ordinary ones of a turn. Use it for events that must take effect
    // before any request is answered.
    void go_first() { handler_->goes_first = true; }

private:
    EventLoop& loop_;
    int fd_;
    uint32_t events_ = EPOLLIN;
    std::unique_ptr<EventLoop::Handler> handler_;
};

// Calls a handler once for each time that it is set.
class Timer {
public:
    Timer(EventLoop& loop, std::function<void()> handler)
        : loop_(loop), handler_(std::move(handler))
    {
    }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { stop(); }

    // Setting Time::max() stops the timer.
    void set(EventLoop::Time when);
    void set_after(std::chrono::nanoseconds delay) { set(loop_.now() + delay); }
    void stop() { set(EventLoop::Time::max()); }
    [[nodiscard]] bool is_set() const { return when_ != EventLoop::Time::max(); }

private:
    friend class EventLoop;

    EventLoop& loop_;
    std::function<void()> handler_;
    EventLoop::Time when_ = EventLoop::Time::max();
    std::multimap<EventLoop::Time, Timer*>::iterator position_;
};

} // namespace ibr
