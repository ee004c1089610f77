// SPDX-License-Identifier: MIT
// Locates a client by its TCP address, or by the namespace of its Unix socket.
#include "client_location.hpp"

#include "listener.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace ibr {
namespace {

// Returns a number that identifies the socket's network namespace, or 0 if the kernel gives none.
uint64_t namespace_of(int socket)
{
    constexpr int so_netns_cookie = 71; // older kernel headers lack SO_NETNS_COOKIE
    uint64_t cookie = 0;
    if (socklen_t size = sizeof(cookie);
        getsockopt(socket, SOL_SOCKET, so_netns_cookie, &cookie, &size) == 0)
        return cookie;
    const Fd file(ioctl(socket, SIOCGSKNS));
    struct stat status {};
    return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

} // namespace

ClientLocation locate_client(int socket)
{
    if (const auto theirs = tcp_peer_name(socket)) {
        // A local client's source address is the one that it connects to, or 127.0.0.1.
        const auto ours = tcp_name(socket);
        const bool is_local = (ours && ours->address == theirs->address) ||
                              theirs->address == Address::parse_ip("127.0.0.1");
        return is_local ? ClientLocation::here : ClientLocation::over_the_network;
    }
    // Linux makes our end of a Unix connection in the client's namespace.
    static const uint64_t own =
        namespace_of(Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)).get());
    return namespace_of(socket) == own ? ClientLocation::here : ClientLocation::other_namespace;
}

} // namespace ibr
