// SPDX-License-Identifier: MIT
// Sends sd_notify messages, and sorts the descriptors that systemd hands over.
#include "service_manager.hpp"

#include "log.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include <array>
#include <cstdlib>

namespace ibr {
namespace {

using Stored = ServiceManager::Stored;

// The names are in the order of Stored, and are removed from the store in that order. The busy
// marks go last, because no client may stay in the store without the mark that says whether it is
// waiting. Release 0.1.0 stored all its clients as "client".
constexpr std::array<std::string_view, 5> stored_names = {
    "client", "librdmacm-listener", "tool-client", "tcp-listener", "busy-marks"};

std::string_view name_of(Stored kind)
{
    return stored_names.at(static_cast<size_t>(kind));
}

} // namespace

ServiceManager::ServiceManager(EventLoop& loop)
    : watchdog_(loop, [this] { feed_watchdog(); }), retry_(loop, [this] { send_pending(); })
{
    if (uint64_t limit = 0; sd_watchdog_enabled(0, &limit) > 0) {
        watchdog_interval_ = std::chrono::microseconds(limit / 2);
        feed_watchdog();
    }
}

void ServiceManager::feed_watchdog()
{
    if (!has_room()) {
        watchdog_.set_after(retry_interval);
        return;
    }
    sd_notify(0, "WATCHDOG=1");
    watchdog_.set_after(watchdog_interval_);
}

InheritedSockets ServiceManager::take_sockets()
{
    InheritedSockets sockets;
    char** names = nullptr;
    const int count = sd_listen_fds_with_names(1, &names);
    for (int i = 0; i < count; ++i) {
        Fd fd(SD_LISTEN_FDS_START + i);
        if (names[i] == name_of(Stored::librdmacm_client))
            sockets.librdmacm_clients.push_back(std::move(fd));
        else if (names[i] == name_of(Stored::librdmacm_listener))
            sockets.librdmacm_listeners.push_back(std::move(fd));
        else if (names[i] == name_of(Stored::tool_client))
            sockets.tool_clients.push_back(std::move(fd));
        else if (names[i] == name_of(Stored::tcp_listener))
            sockets.tcp_listener = std::move(fd);
        else if (names[i] == name_of(Stored::busy_marks))
            sockets.busy_marks = std::move(fd);
        else if (sd_is_socket(fd.get(), AF_UNSPEC, SOCK_STREAM, 1) > 0)
            sockets.activated.push_back(std::move(fd));
        free(names[i]);
    }
    free(names);

    if (count > 0)
        for (const std::string_view name : stored_names)
            sd_notify(0, fmt::format("FDSTOREREMOVE=1\nFDNAME={}", name).c_str());
    return sockets;
}

void ServiceManager::store(Stored kind, std::span<const int> fds)
{
    while (!fds.empty()) {
        const std::string message = fmt::format("FDSTORE=1\nFDNAME={}", name_of(kind));
        const size_t count = std::min(fds.size(), descriptors_per_message);
        const int result =
            sd_pid_notify_with_fds(0, 0, message.c_str(), fds.data(), static_cast<unsigned>(count));
        if (result < 0)
            log::warning("cannot hand connections to systemd: {}", errno_text(-result));
        if (result <= 0)
            return;
        fds = fds.subspan(count);
    }
}

// libsystemd has no non-blocking send. But a connected socket polls as writable only while its
// peer's queue has room, so we connect one and poll it.
bool ServiceManager::has_room()
{
    const char* path = getenv("NOTIFY_SOCKET");
    if (!path)
        return true;
    sockaddr_un name{.sun_family = AF_UNIX};
    const size_t length = std::string_view(path).copy(name.sun_path, sizeof(name.sun_path));
    if (*path == '@')
        name.sun_path[0] = '\0';
    const Fd probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    pollfd watch{.fd = probe.get(), .events = POLLOUT};
    return connect(probe.get(), reinterpret_cast<const sockaddr*>(&name),
                   static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) != 0 ||
           poll(&watch, 1, 0) != 0;
}

void ServiceManager::ready()
{
    must_say_ready_ = true;
    send_pending();
}

void ServiceManager::reloading()
{
    must_say_reloading_ = true;
    must_say_ready_ = false;
    send_pending();
}

void ServiceManager::stopping()
{
    must_say_reloading_ = must_say_ready_ = false;
    sd_notify(0, "STOPPING=1");
}

void ServiceManager::set_status(std::string text)
{
    if (text == status_)
        return;
    status_ = std::move(text);
    must_say_status_ = true;
    send_pending();
}

void ServiceManager::send_pending()
{
    const auto send = [](bool& is_pending, const std::string& message) {
        if (is_pending && has_room()) {
            sd_notify(0, message.c_str());
            is_pending = false;
        }
        return !is_pending;
    };
    const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::steady_clock::now().time_since_epoch());
    if (!send(must_say_status_, "STATUS=" + status_) ||
        !send(must_say_reloading_, fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.count())) ||
        !send(must_say_ready_, "READY=1"))
        retry_.set_after(retry_interval);
}

} // namespace ibr
