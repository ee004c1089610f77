// SPDX-License-Identifier: MIT
#include "acm_listeners.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

Fd tcp_listener(const config::Server& settings, Fd stored)
{
    const Address address = Address::parse_ip(settings.listen).value();
    const auto name = stored ? tcp_name(stored.get()) : std::nullopt;
    if (name && name->address == address && (settings.port == 0 || settings.port == name->port))
        return stored;
    stored.reset();
    return listen_tcp(address, settings.port);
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
    if (settings.tcp && !tcp_) {
        own_tcp_ = &listeners_.emplace_back(
            loop, tcp_listener(settings, std::move(inherited.tcp_listener)), accepted);
        tcp_ = tcp_name(own_tcp_->fd());
    }
    if (!has_unix) {
        listeners_.emplace_back(loop, listen_unix(path_of(acm::tool_socket_file)), accepted);
        owns_unix_ = true;
    }
    link_socket(settings.librdmacm);

    // A port file left by a crash would hide the Unix socket from librdmacm.
    for (const char* name : {acm::tool_port_file, acm::port_file}) {
        if (tcp_ && (settings.librdmacm || name == acm::tool_port_file))
            port_files_.emplace_back(path_of(name), fmt::format("{}\n", tcp_->port));
        else
            unlink(path_of(name).c_str());
    }
}

AcmListeners::~AcmListeners()
{
    withdraw();
}

std::string AcmListeners::path_of(const char* name) const
{
    return folder_ + "/" + name;
}

void AcmListeners::link_socket(bool for_librdmacm)
{
    const std::string link = path_of(acm::socket_file);
    // The socket unit makes the link too, and a client may be following it right now.
    if (for_librdmacm && !owns_unix_ && access(link.c_str(), F_OK) == 0)
        return;
    unlink(link.c_str());
    if (for_librdmacm && symlink(acm::tool_socket_file, link.c_str()) != 0)
        throw_errno("cannot create " + link);
}

void AcmListeners::withdraw()
{
    port_files_.clear();
    if (std::exchange(owns_unix_, false))
        for (const char* name : {acm::socket_file, acm::tool_socket_file})
            unlink(path_of(name).c_str());
}

void AcmListeners::hand_over()
{
    constexpr unsigned whole_backlog = 65'536;
    withdraw();
    for (Listener& listener : listeners_)
        listener.accept_waiting(whole_backlog);
    if (own_tcp_)
        ServiceManager::store_tcp_listener(own_tcp_->fd());
}

std::string AcmListeners::describe() const
{
    const std::string socket = path_of(acm::tool_socket_file);
    return tcp_ ? fmt::format("{} and {} port {}", socket, to_string(tcp_->address), tcp_->port)
                : socket;
}

} // namespace ibr
