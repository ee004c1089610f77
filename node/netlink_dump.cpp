// SPDX-License-Identifier: MIT
// Uses a socket for each dump. The kernel answers within the system calls, so nothing waits.
#include "netlink_dump.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

namespace ibr::node {

void dump(int protocol, const Bytes& request, const std::function<bool(ByteView)>& take)
{
    const int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
    if (netlink < 0)
        return;
    // The socket is connected to the kernel, so that other processes cannot send to it.
    const sockaddr_nl address{.nl_family = AF_NETLINK};
    Bytes buffer(32'768);
    bool has_more =
        connect(netlink, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
        send(netlink, request.data(), request.size(), 0) > 0;
    while (has_more) {
        const ssize_t size = recv(netlink, buffer.data(), buffer.size(), 0);
        has_more = size > 0 && take(ByteView(buffer).first(static_cast<size_t>(size)));
    }
    close(netlink);
}

} // namespace ibr::node
