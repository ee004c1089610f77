// SPDX-License-Identifier: MIT
// Parses ibresolve_open()'s `where`, and tries the daemon's sockets in order.
#include "daemon_address.hpp"

#include "numbers.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <netdb.h>
#include <sys/un.h>
#include <unistd.h>

namespace ibr::client {
namespace {

// ib_acme's names come first, because ibresolved hands each connection that arrives by librdmacm's
// names to systemd for safekeeping.
constexpr const char* socket_files[] = {acm::tool_socket_file, acm::socket_file};
constexpr const char* port_files[] = {acm::tool_port_file, acm::port_file};

const char* runtime_dir()
{
    const char* folder = secure_getenv("IBRESOLVE_RUNTIME_DIR");
    return folder && *folder != '\0' ? folder : acm::default_runtime_dir;
}

// `name` may be empty. Returns false if the result does not fit.
bool join(std::span<char> path, const char* folder, const char* name)
{
    const int length =
        std::snprintf(path.data(), path.size(), "%s%s%s", folder, *name != '\0' ? "/" : "", name);
    return length >= 0 && static_cast<size_t>(length) < path.size();
}

// Splits "HOST", "HOST:PORT", "[IPV6]", "[IPV6]:PORT" or a bare IPv6 address.
bool split_host(char*& host, const char*& port)
{
    char* colon = std::strchr(host, ':');
    if (*host == '[') {
        char* end = std::strchr(++host, ']');
        if (!end || (end[1] != '\0' && end[1] != ':'))
            return false;
        *end = '\0';
        colon = end[1] == ':' ? end + 1 : nullptr;
    } else if (colon != std::strrchr(host, ':')) {
        colon = nullptr;
    }
    if (colon) {
        *colon = '\0';
        port = colon + 1;
    }
    return *host != '\0';
}

} // namespace

// A missing socket file only means "no daemon". An error such as EACCES or EMFILE says more.
void DaemonAddress::Search::record_failure(int failure)
{
    if (error == ECONNREFUSED && failure != ENOENT)
        error = failure;
    ++candidate;
}

int DaemonAddress::assign(const char* where)
{
    if (!where)
        return assign_path(runtime_dir());
    return std::strchr(where, '/') ? assign_path(where) : assign_host(where);
}

int DaemonAddress::assign_path(const char* path)
{
    // The application may change its directory before the next connection.
    char here[PATH_MAX];
    if (*path != '/' && !getcwd(here, sizeof(here)))
        return errno;
    if (*path == '/' ? join(path_, path, "") : join(path_, here, path))
        return 0;
    path_[0] = '\0';
    return ENAMETOOLONG;
}

int DaemonAddress::assign_host(const char* where)
{
    char text[NI_MAXHOST];
    char* host = text;
    const char* service = nullptr;
    uint32_t port = 0;
    if (!join(text, where, "") || !split_host(host, service) ||
        (service && (!parse_decimal(service, UINT16_MAX, port) || port == 0)))
        return EINVAL;
    if (port == 0 && assign_path(runtime_dir()) == 0)
        port = read_port(acm::tool_port_file);
    char digits[16];
    std::snprintf(digits, sizeof(digits), "%u", port != 0 ? port : acm::default_port);

    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* list = nullptr;
    if (getaddrinfo(host, digits, &hints, &list) != 0)
        return EHOSTUNREACH;
    for (const addrinfo* entry = list; entry && host_count_ < std::size(hosts_);
         entry = entry->ai_next) {
        SocketAddress& address = hosts_[host_count_++];
        std::memcpy(&address, entry->ai_addr, entry->ai_addrlen);
        address.size = entry->ai_addrlen;
    }
    freeaddrinfo(list);
    return 0;
}

int DaemonAddress::open_file(const char* name) const
{
    char path[PATH_MAX];
    if (!is_local() || !join(path, path_, name))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
}

uint16_t DaemonAddress::read_port(const char* name) const
{
    const int file = open_file(name);
    if (file < 0)
        return 0;
    char text[16]{};
    const ssize_t length = read(file, text, sizeof(text) - 1);
    close(file);
    const char* digits = text;
    uint32_t port = 0;
    return length > 0 && take_decimal(digits, UINT16_MAX, port) ? static_cast<uint16_t>(port) : 0;
}

int DaemonAddress::connect(Connection& connection, Search& search) const
{
    const size_t count = is_local() ? std::size(socket_files) + std::size(port_files) : host_count_;
    while (search.candidate < count) {
        const int error = connect_candidate(connection, search.candidate);
        if (error == 0 || error == EINPROGRESS || error == EAGAIN)
            return error;
        search.record_failure(error);
    }
    return search.error;
}

int DaemonAddress::continue_connect(Connection& connection, Search& search) const
{
    const int error = connection.finish_connect();
    if (error == 0 || error == EINPROGRESS)
        return error;
    search.record_failure(error);
    return connect(connection, search);
}

int DaemonAddress::connect_candidate(Connection& connection, size_t candidate) const
{
    if (!is_local())
        return connection.connect(hosts_[candidate].any, hosts_[candidate].size);
    if (candidate >= std::size(socket_files))
        return connect_loopback(connection, port_files[candidate - std::size(socket_files)]);
    const int error = connect_unix(connection, socket_files[candidate]);
    // The path may name the socket itself, and not a folder.
    return error == ENOTDIR || error == ENAMETOOLONG ? connect_unix(connection, "") : error;
}

int DaemonAddress::connect_unix(Connection& connection, const char* name) const
{
    sockaddr_un address{.sun_family = AF_UNIX};
    if (!join(address.sun_path, path_, name))
        return ENAMETOOLONG;
    return connection.connect(reinterpret_cast<const sockaddr&>(address), sizeof(address));
}

int DaemonAddress::connect_loopback(Connection& connection, const char* port_file) const
{
    const SocketAddress address{.ipv4 = {.sin_family = AF_INET,
                                         .sin_port = htobe16(read_port(port_file)),
                                         .sin_addr = {htobe32(INADDR_LOOPBACK)}},
                                .size = sizeof(sockaddr_in)};
    return address.ipv4.sin_port != 0 ? connection.connect(address.any, address.size) : ENOENT;
}

} // namespace ibr::client
