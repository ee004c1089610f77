// SPDX-License-Identifier: MIT
#include "connection.hpp"

#include <cerrno>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace ibr::client {
namespace {

constexpr int backlog_retry_ms = 2;

int account(ssize_t moved, size_t& done)
{
    if (moved > 0)
        done += static_cast<size_t>(moved);
    else if (moved == 0 || (errno != EAGAIN && errno != EINTR))
        return ECONNRESET;
    return 0;
}

} // namespace

void Connection::swap(Connection& other) noexcept
{
    std::swap(socket_, other.socket_);
}

int Connection::open(const sockaddr& address, socklen_t size, Time deadline)
{
    close();
    int error = create(address.sa_family);
    if (error == 0)
        error = connect(address, size, deadline);
    if (error != 0)
        close();
    return error;
}

int Connection::create(int family)
{
    int descriptor = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    // A program that closed its standard streams may still print to them.
    if (descriptor <= STDERR_FILENO) {
        const int low = std::exchange(descriptor, fcntl(descriptor, F_DUPFD_CLOEXEC, 3));
        ::close(low);
        if (descriptor < 0)
            return EMFILE;
    }
    struct stat status {};
    if (fstat(descriptor, &status) != 0) {
        const int error = errno;
        ::close(descriptor);
        return error;
    }
    socket_ = {descriptor, getpid(), status.st_dev, status.st_ino};
    const int on = 1;
    if (family != AF_UNIX)
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    return 0;
}

int Connection::connect(const sockaddr& address, socklen_t size, Time deadline) const
{
    while (::connect(socket_.descriptor, &address, size) != 0) {
        if (errno == EINPROGRESS) {
            int error = wait(POLLOUT, deadline);
            socklen_t error_size = sizeof(error);
            if (error == 0 &&
                getsockopt(socket_.descriptor, SOL_SOCKET, SO_ERROR, &error, &error_size) != 0)
                return errno;
            return error;
        }
        if (errno != EAGAIN)
            return errno;
        // A Unix socket's backlog is full, and poll() cannot tell when it has room.
        if (now() >= deadline)
            return ETIMEDOUT;
        poll(nullptr, 0, backlog_retry_ms);
    }
    return 0;
}

void Connection::close()
{
    if (holds_descriptor()) {
        // A child may hold a copy that it knows nothing of; the daemon should still see us go.
        if (socket_.process == getpid())
            shutdown(socket_.descriptor, SHUT_RDWR);
        ::close(socket_.descriptor);
    }
    socket_ = {};
}

bool Connection::usable() const
{
    return holds_descriptor() && socket_.process == getpid();
}

bool Connection::holds_descriptor() const
{
    struct stat status {};
    return socket_.descriptor >= 0 && fstat(socket_.descriptor, &status) == 0 &&
           status.st_dev == socket_.device && status.st_ino == socket_.inode;
}

int Connection::send(Bytes bytes, size_t& done) const
{
    return account(
        ::send(socket_.descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT), done);
}

int Connection::receive(std::span<uint8_t> buffer, size_t& done) const
{
    return account(recv(socket_.descriptor, buffer.data(), buffer.size(), MSG_DONTWAIT), done);
}

int Connection::wait(short events, Time deadline) const
{
    for (;;) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now()).count();
        pollfd watch{.fd = socket_.descriptor, .events = events};
        // Past the deadline, look once more: it may be this process that was stopped.
        const int ready = poll(&watch, 1, left > 0 ? static_cast<int>(left) : 0);
        if (ready > 0)
            return usable() ? 0 : ECONNRESET;
        if (ready < 0 && errno != EINTR)
            return errno;
        if (ready == 0 || left <= 0)
            return ETIMEDOUT;
    }
}

} // namespace ibr::client
