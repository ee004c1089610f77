// SPDX-License-Identifier: MIT
// The event loop, on epoll and a timerfd.
#include "event_loop.hpp"

#include <sys/timerfd.h>

#include <array>
#include <span>
#include <utility>

namespace ibr {

EventLoop::EventLoop()
    : epoll_(check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      timerfd_(check(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create"))
{
    // The timerfd is edge-triggered, so that we never have to read it.
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
    check(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, timerfd_.get(), &event), "epoll_ctl");
}

// The timerfd is left alone when the first timer moves to a later time. One needless wake-up is
// cheaper than a system call for every request.
void EventLoop::arm()
{
    if (timers_.empty() || timers_.begin()->first >= armed_for_)
        return;
    armed_for_ = timers_.begin()->first;
    const auto since_boot = std::max(armed_for_.time_since_epoch(), std::chrono::nanoseconds(1));
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
    const itimerspec setting{.it_value = {seconds.count(), (since_boot - seconds).count()}};
    check(timerfd_settime(timerfd_.get(), TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
}

void EventLoop::turn(const std::function<void()>& woke)
{
    arm();
    std::array<epoll_event, 256> events; // not zeroed; we read only what epoll_wait fills
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
    if (count < 0 && errno != EINTR)
        throw_errno("epoll_wait");

    now_ = std::chrono::steady_clock::now();
    woke();
    const auto ready = std::span(events).first(static_cast<size_t>(std::max(count, 0)));
    for (const bool first : {true, false}) {
        for (const epoll_event& event : ready) {
            const auto* handler = static_cast<Handler*>(event.data.ptr);
            if (handler && handler->alive && handler->goes_first == first)
                handler->call(event.events);
        }
    }
    fire_timers();
    ended_.clear();
}

void EventLoop::fire_timers()
{
    if (armed_for_ <= now_)
        armed_for_ = Time::max();
    while (!timers_.empty() && timers_.begin()->first <= now_) {
        Timer& timer = *timers_.begin()->second;
        timer.stop();
        const auto handler = timer.handler_; // a copy, because the handler may destroy its timer
        handler();
    }
}

Watch::Watch(EventLoop& loop, int fd, std::function<void(uint32_t)> handler)
    : loop_(loop), fd_(fd), handler_(new EventLoop::Handler{std::move(handler)})
{
    epoll_event event{.events = events_, .data = {.ptr = handler_.get()}};
    check(epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_ADD, fd_, &event), "epoll_ctl");
}

Watch::~Watch()
{
    epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
    handler_->alive = false;
    loop_.ended_.push_back(std::move(handler_));
}

void Watch::want(uint32_t events)
{
    if (std::exchange(events_, events) == events)
        return;
    epoll_event event{.events = events, .data = {.ptr = handler_.get()}};
    check(epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_MOD, fd_, &event), "epoll_ctl");
}

void Timer::set(EventLoop::Time when)
{
    if (when == when_)
        return;
    if (is_set())
        loop_.timers_.erase(position_);
    when_ = when;
    if (is_set())
        position_ = loop_.timers_.emplace(when, this);
}

} // namespace ibr
