// SPDX-License-Identifier: MIT
#include "connection.hpp"

#include "replies.hpp"

#include <sys/socket.h>

namespace ibr::control {
namespace {

constexpr std::chrono::seconds time_to_ask(5);
constexpr std::chrono::seconds time_to_read(30);

} // namespace

Connection::Connection(EventLoop& loop, Fd socket, Start start)
    : socket_(std::move(socket)), start_(std::move(start)),
      watch_(loop, socket_.get(), [this](uint32_t events) { on_ready(events); }),
      next_step_(loop, [] {}), patience_(loop, [this] { over_ = true; })
{
    patience_.set_after(time_to_ask);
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
    patience_.stop();
    try {
        const Command command = parse_command(std::string_view(input_).substr(0, end));
        is_endless_ = command.verb == Command::Verb::monitor;
        task_ = start_(command, output_);
    } catch (const Refusal& refusal) {
        output_.finish(reply::error(refusal));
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
        patience_.stop();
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
    next_step_.set(can_step ? task_->step() : Task::on_news);
    if (!blocked_)
        write();

    watch_.want(blocked_ ? uint32_t{EPOLLOUT} : 0);
    if (blocked_ && !is_endless_ && !patience_.is_set())
        patience_.set_after(time_to_read);
    return !over_ && !(output_.finished && output_.text.empty());
}

} // namespace ibr::control
