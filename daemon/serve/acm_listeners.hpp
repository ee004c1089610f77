// SPDX-License-Identifier: MIT
#pragma once

#include "config.hpp"
#include "files.hpp"
#include "listener.hpp"
#include "service_manager.hpp"

#include <list>

namespace ibr {

// The sockets that ACM clients connect to, under the names that ib_acme looks for.
class AcmListeners {
public:
    // Adopts the inherited listeners, and makes those that are missing. Throws if it cannot.
    AcmListeners(EventLoop& loop, const config::Server& settings, InheritedSockets& inherited,
                 const std::function<void(Fd)>& accepted);
    AcmListeners(const AcmListeners&) = delete;
    AcmListeners& operator=(const AcmListeners&) = delete;
    ~AcmListeners();

    // Withdraws the names, takes in who is still waiting, and leaves the TCP socket to systemd.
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
