// SPDX-License-Identifier: MIT
// Sends and receives netlink datagrams, and notes when some were lost.
#include "netlink_socket.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>

namespace ibr {

NetlinkSocket::NetlinkSocket(int protocol, uint32_t groups, Needs needs)
    : fd_(check(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol), "socket"))
{
    // The start of a job sends a few thousand messages at once, and 4 MiB holds them. Going beyond
    // the system's limit needs CAP_NET_ADMIN.
    const int size = 4 << 20;
    if (setsockopt(fd_.get(), SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) != 0) {
        if (needs == Needs::cap_net_admin)
            throw_errno("netlink");
        setsockopt(fd_.get(), SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
    }

    const sockaddr_nl name{.nl_family = AF_NETLINK, .nl_groups = groups};
    check(bind(fd_.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)), "bind");
}

bool NetlinkSocket::send(ByteView message)
{
    return ::send(fd_.get(), message.data(), message.size(), 0) >= 0;
}

ByteView NetlinkSocket::receive()
{
    for (;;) {
        sockaddr_nl sender{};
        socklen_t length = sizeof(sender);
        const ssize_t size = recvfrom(fd_.get(), buffer_.data(), buffer_.size(), MSG_TRUNC,
                                      reinterpret_cast<sockaddr*>(&sender), &length);
        if (size < 0 && errno != ENOBUFS)
            return {};
        if (size < 0 || static_cast<size_t>(size) > buffer_.size())
            overrun_ = true;
        else if (sender.nl_pid == 0 && size > 0)
            return ByteView(buffer_).first(static_cast<size_t>(size));
    }
}

} // namespace ibr
