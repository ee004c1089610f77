// SPDX-License-Identifier: MIT
// The system calls on the client's sockets.
#include "connection.hpp"

#include "descriptor.hpp"

#include <cerrno>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace ibr::client {
namespace {

int add_transferred(ssize_t moved, size_t& done)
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

int Connection::connect(const sockaddr& address, socklen_t size)
{
    close();
    int error = create(address.sa_family);
    if (error == 0 && ::connect(socket_.descriptor, &address, size) != 0)
        error = errno;
    if (error != 0 && error != EINPROGRESS)
        close();
    return error;
}

int Connection::finish_connect()
{
    pollfd target{.fd = socket_.descriptor, .events = POLLOUT};
    if (poll(&target, 1, 0) <= 0)
        return EINPROGRESS;
    int error = 0;
    socklen_t size = sizeof(error);
    if (getsockopt(socket_.descriptor, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
        error = errno;
    if (error != 0)
        close();
    return error;
}

int Connection::create(int family)
{
    const int descriptor =
        move_above_stderr(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (descriptor < 0)
        return errno;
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

void Connection::close()
{
    if (holds_descriptor()) {
        // A forked child may hold a copy, so close() alone would not end the connection.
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
    return add_transferred(
        ::send(socket_.descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT), done);
}

int Connection::receive(std::span<uint8_t> buffer, size_t& done) const
{
    return add_transferred(recv(socket_.descriptor, buffer.data(), buffer.size(), MSG_DONTWAIT),
                           done);
}

} // namespace ibr::client
