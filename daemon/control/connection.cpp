// SPDX-License-Identifier: MIT
// Reads a control client's request and writes its reply, without ever blocking.
#include "connection.hpp"

#include <sys/socket.h>

namespace ibr::control {
namespace {

constexpr std::chrono::seconds request_timeout(5);
constexpr std::chrono::seconds reply_timeout(30);

} // namespace

Connection::Connection(EventLoop& loop, Fd socket, Start start)
    : socket_(std::move(socket)), start_(std::move(start)),
      watch_(loop, socket_.get(), [this](uint32_t events) { on_ready(events); }),
      next_step_(loop, [] {}), timeout_(loop, [this] { over_ = true; })
{
    timeout_.set_after(request_timeout);
}

void Connection::on_ready(uint32_t events)
{
    if (!has_request_)
        read();
    else if ((events & (EPOLLHUP | EPOLLERR)) != 0)
        over_ = true;
    else
        blocked_ = false;
}

void Connection::read()
{
    std::array<char, max_request_size> buffer{};
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size() - input_.size(), 0);
    if (count < 0) {
        over_ = errno != EAGAIN;
        return;
    }
    input_.append(buffer.data(), static_cast<size_t>(count));
    const size_t end = input_.find('\n');
    if (end == std::string::npos && count > 0 && input_.size() < max_request_size)
        return;

    has_request_ = true;
    timeout_.stop();
    try {
        const Command command = parse_request(std::string_view(input_).substr(0, end));
        is_endless_ = info_of(command).is_endless;
        task_ = start_(command, output_);
    } catch (const Refusal& refusal) {
        output_.finish(error_line(refusal));
    }
}

void Connection::write()
{
    std::string& text = output_.text;
    if (text.empty())
        return;
    const ssize_t count = send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL);
    if (count > 0) {
        text.erase(0, static_cast<size_t>(count));
        timeout_.stop();
    } else if (errno != EAGAIN) {
        over_ = true;
    }
    blocked_ = !text.empty();
}

bool Connection::serve()
{
    if (over_ || !has_request_)
        return !over_;
    if (!blocked_)
        write();
    const bool can_step = !output_.finished && output_.has_room();
    next_step_.set(can_step ? task_->step() : Task::after_next_event);
    if (!blocked_)
        write();

    watch_.want(blocked_ ? uint32_t{EPOLLOUT} : 0);
    if (blocked_ && !is_endless_ && !timeout_.is_set())
        timeout_.set_after(reply_timeout);
    return !over_ && !(output_.finished && output_.text.empty());
}

} // namespace ibr::control
