// SPDX-License-Identifier: MIT
// Adopts or opens the listeners that ib_acme looks for, and publishes the port file.
#include "acm_listeners.hpp"

#include <fmt/format.h>

#include <utility>

namespace ibr {
namespace {

bool is_still_wanted(const std::optional<TcpName>& listener, const config::Server& settings)
{
    return listener && listener->address == Address::parse_ip(settings.listen) &&
           (settings.port == 0 || settings.port == listener->port);
}

} // namespace

AcmListeners::AcmListeners(EventLoop& loop, const config::Server& settings,
                           InheritedSockets& inherited, const std::function<void(Fd)>& accepted)
    : folder_(settings.runtime_dir)
{
    bool has_unix = false;
    for (Fd& socket : inherited.activated) {
        if (const auto name = tcp_name(socket.get()))
            tcp_ = name;
        else
            has_unix = true;
        listeners_.emplace_back(loop, std::move(socket), accepted);
    }
    const bool needs_tcp = settings.tcp && !tcp_;
    Fd tcp_socket = std::move(inherited.tcp_listener);
    if (tcp_socket && !(needs_tcp && is_still_wanted(tcp_name(tcp_socket.get()), settings)))
        retire_listener(loop, std::exchange(tcp_socket, {}), accepted);
    if (needs_tcp) {
        if (!tcp_socket)
            tcp_socket = listen_tcp(Address::parse_ip(settings.listen).value(), settings.port);
        own_tcp_ = &listeners_.emplace_back(loop, std::move(tcp_socket), accepted);
        tcp_ = tcp_name(own_tcp_->fd());
    }
    if (!has_unix) {
        listeners_.emplace_back(loop, listen_unix(path_of(acm::tool_socket_file)), accepted);
        owns_unix_ = true;
    }
    if (tcp_)
        port_file_.emplace(path_of(acm::tool_port_file), fmt::format("{}\n", tcp_->port));
    else
        unlink(path_of(acm::tool_port_file).c_str());
}

AcmListeners::~AcmListeners()
{
    withdraw();
}

std::string AcmListeners::path_of(const char* name) const
{
    return folder_ + "/" + name;
}

void AcmListeners::withdraw()
{
    port_file_.reset();
    if (std::exchange(owns_unix_, false))
        unlink(path_of(acm::tool_socket_file).c_str());
}

void AcmListeners::hand_over()
{
    withdraw();
    for (Listener& listener : listeners_)
        listener.accept_all();
    if (own_tcp_)
        ServiceManager::store(ServiceManager::Stored::tcp_listener, own_tcp_->fd());
}

std::string AcmListeners::describe() const
{
    const std::string socket = path_of(acm::tool_socket_file);
    return tcp_ ? fmt::format("{} and {} port {}", socket, to_string(tcp_->address), tcp_->port)
                : socket;
}

} // namespace ibr
