// SPDX-License-Identifier: MIT
#include "loop.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utility>

namespace lab {

Loop::Loop() : epoll_(epoll_create1(EPOLL_CLOEXEC))
{
    if (epoll_ < 0)
        fail(errno, "epoll_create1");
}

void Loop::watch(int fd, Task on_ready)
{
    epoll_event event{EPOLLIN, {.fd = fd}};
    if (epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &event) < 0)
        fail(errno, "epoll_ctl");
    watched_[fd] = std::move(on_ready);
}

void Loop::want_output(int fd, bool wanted)
{
    epoll_event event{wanted ? EPOLLIN | EPOLLOUT : std::uint32_t{EPOLLIN}, {.fd = fd}};
    epoll_ctl(epoll_, EPOLL_CTL_MOD, fd, &event);
}

void Loop::close(int fd)
{
    watched_.erase(fd);
    ::close(fd);
}

Loop::Timer Loop::after(Clock::duration delay, Task task)
{
    const Timer timer{Clock::now() + delay, ++last_timer_};
    timers_.emplace(timer, std::move(task));
    return timer;
}

// Returns how many milliseconds the loop may sleep.
int Loop::run_due_tasks()
{
    while (!timers_.empty() && timers_.begin()->first.first <= Clock::now())
        timers_.extract(timers_.begin()).mapped()();
    while (!deferred_.empty())
        for (const auto& task : std::exchange(deferred_, {}))
            task();
    if (timers_.empty())
        return -1;
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first.first - Clock::now());
    return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000));
}

void Loop::run()
{
    for (std::array<epoll_event, 64> events;;) {
        const int count = epoll_wait(epoll_, events.data(), events.size(), run_due_tasks());
        for (int i = 0; i < count; ++i) {
            if (const auto found = watched_.find(events[i].data.fd); found != watched_.end()) {
                const Task task = found->second; // it may close its own descriptor
                task();
            }
        }
    }
}

std::shared_ptr<Connection> Connection::adopt(Loop& loop, int fd)
{
    auto connection = std::make_shared<Connection>(loop, fd);
    loop.watch(fd, [connection] {
        if (connection->blocked_)
            connection->flush();
        connection->read();
    });
    return connection;
}

void Connection::write(View header, View body)
{
    // A frozen reader loses packets in the end, as it would behind the kernel's queue.
    constexpr std::size_t longest_backlog = 64 << 20;
    if (output_.size() - written_ > longest_backlog)
        return;
    if (output_.empty())
        loop_.defer([self = shared_from_this()] { self->flush(); });
    output_.insert(output_.end(), header.begin(), header.end());
    output_.insert(output_.end(), body.begin(), body.end());
}

void Connection::flush()
{
    if (fd_ < 0)
        return;
    const auto sent = send(fd_, output_.data() + written_, output_.size() - written_, MSG_NOSIGNAL);
    if (sent >= 0)
        written_ += static_cast<std::size_t>(sent);
    else if (errno != EAGAIN)
        written_ = output_.size();

    const bool blocked = written_ < output_.size();
    if (blocked != std::exchange(blocked_, blocked))
        loop_.want_output(fd_, blocked);
    if (!blocked) {
        output_.clear();
        written_ = 0;
    }
}

void Connection::catch_up()
{
    for (const auto self = shared_from_this(); fd_ >= 0 && read();) {
    }
}

// Returns whether there may be more to read.
bool Connection::read()
{
    std::array<std::uint8_t, 65536> chunk;
    const auto size = recv(fd_, chunk.data(), chunk.size(), 0);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size <= 0) {
        if (on_close)
            on_close();
        loop_.close(std::exchange(fd_, -1));
        return false;
    }

    input_.insert(input_.end(), chunk.begin(), chunk.begin() + size);
    View rest = input_;
    while (!rest.empty() && on_data) {
        const auto handler = on_data; // a command may replace it
        const std::size_t used = handler(rest);
        if (used == 0)
            break;
        rest = rest.subspan(used);
    }
    input_.erase(input_.begin(), input_.end() - std::ssize(rest));
    return true;
}

} // namespace lab
