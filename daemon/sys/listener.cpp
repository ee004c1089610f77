// SPDX-License-Identifier: MIT
// Listening sockets, and an accept loop that survives running out of descriptors.
#include "listener.hpp"

#include "log.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>

namespace ibr {
namespace {

// The kernel lowers this to net.core.somaxconn.
constexpr int backlog = 65'535;
constexpr unsigned accepts_per_turn = 64;

Fd stream_socket(int family)
{
    return Fd(check(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
}

Fd spare_descriptor()
{
    return Fd(open("/", O_PATH | O_CLOEXEC));
}

std::optional<TcpName> name_by(int (*get_name)(int, sockaddr*, socklen_t*), int socket)
{
    sockaddr_in6 name{}; // the port is in the same place in a sockaddr_in
    socklen_t length = sizeof(name);
    auto* generic = reinterpret_cast<sockaddr*>(&name);
    if (get_name(socket, generic, &length) != 0)
        return std::nullopt;
    const auto address = Address::from_sockaddr(*generic);
    return address ? std::optional{TcpName{*address, ntohs(name.sin6_port)}} : std::nullopt;
}

} // namespace

Fd listen_unix(const std::string& path)
{
    const std::string failure = "cannot listen on " + path;
    sockaddr_un name{.sun_family = AF_UNIX};
    if (path.size() >= sizeof(name.sun_path))
        throw_errno(failure, ENAMETOOLONG);
    path.copy(name.sun_path, path.size());
    const auto* address = reinterpret_cast<const sockaddr*>(&name);

    const Fd probe = stream_socket(AF_UNIX);
    if (connect(probe.get(), address, sizeof(name)) == 0 || errno == EAGAIN)
        throw std::runtime_error(failure +
                                 ": something else does; stop ibacm.service and ibacm.socket, "
                                 "or start ibresolved through its own units");
    unlink(path.c_str());

    Fd listener = stream_socket(AF_UNIX);
    check(bind(listener.get(), address, sizeof(name)), failure);
    check(chmod(path.c_str(), 0666), failure);
    check(listen(listener.get(), backlog), failure);
    return listener;
}

Fd listen_tcp(const Address& address, uint16_t port)
{
    const std::string failure =
        fmt::format("cannot listen on {} port {}", to_string(address), port);
    sockaddr_storage name{};
    const socklen_t length = address.to_sockaddr(name, port);
    Fd listener = stream_socket(address.family());
    const int on = 1;
    check(setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), failure);
    check(bind(listener.get(), reinterpret_cast<const sockaddr*>(&name), length), failure);
    check(listen(listener.get(), backlog), failure);
    return listener;
}

std::optional<TcpName> tcp_name(int socket)
{
    return name_by(getsockname, socket);
}

std::optional<TcpName> tcp_peer_name(int socket)
{
    return name_by(getpeername, socket);
}

std::optional<std::string> unix_name(int socket)
{
    sockaddr_un name{};
    socklen_t length = sizeof(name);
    if (getsockname(socket, reinterpret_cast<sockaddr*>(&name), &length) != 0 ||
        name.sun_family != AF_UNIX)
        return std::nullopt;
    return std::string(name.sun_path, strnlen(name.sun_path, sizeof(name.sun_path)));
}

std::optional<ucred> peer_credentials(int socket)
{
    ucred peer{};
    socklen_t length = sizeof(peer);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        peer.uid == static_cast<uid_t>(-1))
        return std::nullopt;
    return peer;
}

Listener::Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> accepted)
    : socket_(std::move(socket)), spare_(spare_descriptor()), accepted_(std::move(accepted)),
      watch_(loop, socket_.get(), [this](uint32_t) { accept_waiting(accepts_per_turn); }),
      pause_(loop, [this] { watch_.want(EPOLLIN); })
{
    check(fcntl(socket_.get(), F_SETFL, O_NONBLOCK), "fcntl");
}

void Listener::accept_all()
{
    accept_waiting(backlog + 1);
}

void Listener::accept_waiting(unsigned most)
{
    if (!spare_)
        spare_ = spare_descriptor();
    for (; most > 0; --most) {
        Fd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (client) {
            accepted_(std::move(client));
            continue;
        }
        const int error = errno;
        if (error == EAGAIN)
            return;
        if (error == ECONNABORTED)
            continue;
        const bool lacks_descriptors = (error == EMFILE || error == ENFILE) && spare_;
        if (lacks_descriptors && !turn_one_away())
            return;
        log::warning("cannot accept a client: {}", errno_text(error));
        if (!lacks_descriptors) {
            watch_.want(0);
            pause_.set_after(std::chrono::milliseconds(100));
            return;
        }
    }
}

// Uses the spare descriptor to accept one client and close it. Left in the backlog, the client
// would wait for ever, and the listener would wake the loop on every turn. Returns false if no
// client was waiting.
bool Listener::turn_one_away()
{
    spare_.reset();
    const bool found =
        static_cast<bool>(Fd(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    const bool none_waiting = !found && errno == EAGAIN;
    spare_ = spare_descriptor();
    return !none_waiting;
}

void retire_listener(EventLoop& loop, Fd socket, std::function<void(Fd)> accepted)
{
    Listener listener(loop, std::move(socket), std::move(accepted));
    listener.accept_all();
    shutdown(listener.fd(), SHUT_RDWR);
}

} // namespace ibr
