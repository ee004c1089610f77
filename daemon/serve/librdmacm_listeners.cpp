// SPDX-License-Identifier: MIT
// Adopts or opens librdmacm's listeners, and publishes and withdraws their names.
#include "librdmacm_listeners.hpp"

#include "log.hpp"
#include "service_manager.hpp"

#include <fcntl.h>

#include <filesystem>
#include <utility>

namespace ibr {
namespace {

// The port is server.port + 1, and the kernel chooses it only if server.port is 0. A container that
// sees our port file connects to that port on its own loopback. If the kernel had given the same
// number to another listener there, the program would hang for ever.
int tcp_port_for(const config::Server& settings)
{
    return settings.port == 0 ? 0 : settings.port + 1;
}

bool is_still_wanted(int listener, const config::Server& settings)
{
    if (!settings.librdmacm)
        return false;
    if (const auto name = tcp_name(listener))
        return settings.tcp && (settings.port == 0 || name->port == tcp_port_for(settings));
    const std::string path = settings.runtime_dir + "/" + acm::librdmacm_socket_file;
    return unix_name(listener) == path && access(path.c_str(), F_OK) == 0;
}

// The Unix socket serves librdmacm just as well, so a failure is only a warning.
Fd listen_on_loopback(int port)
{
    try {
        if (port > UINT16_MAX)
            throw_errno("there is no port after server.port", ERANGE);
        return listen_tcp(Address::parse_ip("127.0.0.1").value(), static_cast<uint16_t>(port));
    } catch (const std::system_error& error) {
        log::warning("librdmacm will use the Unix socket alone: {}", error.what());
        return {};
    }
}

} // namespace

void accept_librdmacm_backlog(EventLoop& loop, const config::Server& settings,
                              const std::vector<Fd>& activated,
                              const std::function<void(Fd)>& accepted)
{
    const std::string link = settings.runtime_dir + "/" + acm::socket_file;
    std::error_code no_link;
    if (activated.empty() ||
        std::filesystem::read_symlink(link, no_link).filename() != acm::tool_socket_file)
        return;
    unlink(link.c_str());
    for (const Fd& socket : activated)
        Listener(loop, Fd(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)), accepted).accept_all();
}

void retire_unwanted_librdmacm_listeners(EventLoop& loop, const config::Server& settings,
                                         std::vector<Fd>& inherited,
                                         const std::function<void(Fd)>& accepted)
{
    for (Fd& socket : std::exchange(inherited, {})) {
        if (is_still_wanted(socket.get(), settings))
            inherited.push_back(std::move(socket));
        else
            retire_listener(loop, std::move(socket), accepted);
    }
}

LibrdmacmListeners::LibrdmacmListeners(EventLoop& loop, const config::Server& settings,
                                       std::vector<Fd> inherited,
                                       const std::function<void(Fd)>& accepted)
    : folder_(settings.runtime_dir)
{
    // A crash, ibacm or an older socket unit may have left names that lead to the wrong socket.
    withdraw();
    if (!settings.librdmacm)
        return;

    Fd unix_socket;
    Fd tcp_socket;
    for (Fd& socket : inherited)
        (tcp_name(socket.get()) ? tcp_socket : unix_socket) = std::move(socket);
    if (!unix_socket)
        unix_socket = listen_unix(path_of(acm::librdmacm_socket_file));
    listeners_.emplace_back(loop, std::move(unix_socket), accepted);
    if (settings.tcp && !tcp_socket)
        tcp_socket = listen_on_loopback(tcp_port_for(settings));
    if (tcp_socket) {
        tcp_port_ = tcp_name(tcp_socket.get()).value().port;
        listeners_.emplace_back(loop, std::move(tcp_socket), accepted);
    }
    // The listeners are stored now and not at the exit, so that their backlog survives a crash.
    for (const Listener& listener : listeners_)
        ServiceManager::store(ServiceManager::Stored::librdmacm_listener, listener.fd());
    publish();
}

LibrdmacmListeners::~LibrdmacmListeners()
{
    withdraw();
}

std::string LibrdmacmListeners::path_of(const char* name) const
{
    return folder_ + "/" + name;
}

void LibrdmacmListeners::publish()
{
    const std::string link = path_of(acm::socket_file);
    check(symlink(acm::librdmacm_socket_file, link.c_str()), "cannot create " + link);
    if (tcp_port_)
        port_file_.emplace(path_of(acm::port_file), fmt::format("{}\n", *tcp_port_));
}

void LibrdmacmListeners::withdraw()
{
    port_file_.reset();
    for (const char* name : {acm::port_file, acm::socket_file})
        unlink(path_of(name).c_str());
}

void LibrdmacmListeners::set_published(bool published)
{
    if (listeners_.empty() || std::exchange(published_, published) == published)
        return;
    withdraw();
    if (!published) {
        log::warning("too many clients; hiding from librdmacm until some have left");
        return;
    }
    try {
        publish();
    } catch (const std::system_error& error) {
        log::warning("librdmacm will not find the daemon: {}", error.what());
    }
}

void LibrdmacmListeners::hand_over()
{
    withdraw();
    for (Listener& listener : listeners_)
        listener.accept_all();
}

} // namespace ibr
