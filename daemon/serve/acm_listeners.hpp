// SPDX-License-Identifier: MIT
// The listening sockets for ib_acme, libibresolve and the shim.
#pragma once

#include "config.hpp"
#include "files.hpp"
#include "listener.hpp"
#include "service_manager.hpp"

#include <list>

namespace ibr {

// Clients find these sockets by the names that ib_acme looks for: ibacm-unix.sock and
// ibacm-tcp.port. librdmacm has sockets of its own, in LibrdmacmListeners.
class AcmListeners {
public:
    // Adopts the inherited listeners, and makes those that are missing. Throws if it cannot.
    AcmListeners(EventLoop& loop, const config::Server& settings, InheritedSockets& inherited,
                 const std::function<void(Fd)>& accepted);
    AcmListeners(const AcmListeners&) = delete;
    AcmListeners& operator=(const AcmListeners&) = delete;
    ~AcmListeners();

    // Removes the names, accepts the clients that are still waiting, and stores the TCP socket with
    // systemd.
    void hand_over();
    [[nodiscard]] std::string describe() const;

private:
    [[nodiscard]] std::string path_of(const char* name) const;
    void withdraw();

    std::string folder_;
    std::list<Listener> listeners_;
    const Listener* own_tcp_ = nullptr;
    bool owns_unix_ = false;
    std::optional<TcpName> tcp_;
    std::optional<PublishedFile> port_file_;
};

} // namespace ibr
