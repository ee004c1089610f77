// SPDX-License-Identifier: MIT
#pragma once

#include "config.hpp"
#include "files.hpp"
#include "listener.hpp"

#include <list>

namespace ibr {

// The socket units of ibacm and of release 0.1.0 link ibacm.sock to ib_acme's socket. Under one of
// those, this removes the link, and takes in whoever is waiting there as librdmacm.
void accept_librdmacm_backlog(EventLoop& loop, const config::Server& settings,
                              const std::vector<Fd>& activated,
                              const std::function<void(Fd)>& accepted);

// Leaves only those of the previous run's listeners that the settings still call for. Call it
// before anything listens: after a change of server.port, one of the others may have ib_acme's new
// port.
void retire_unwanted_librdmacm_listeners(EventLoop& loop, const config::Server& settings,
                                         std::vector<Fd>& inherited,
                                         const std::function<void(Fd)>& accepted);

// The sockets behind the two names that librdmacm looks for. They are not ib_acme's, because its
// requests look just like librdmacm's, and must be answered by other rules.
class LibrdmacmListeners {
public:
    // Adopts the inherited listeners, and makes those that are missing. Throws if it cannot.
    LibrdmacmListeners(EventLoop& loop, const config::Server& settings, std::vector<Fd> inherited,
                       const std::function<void(Fd)>& accepted);
    LibrdmacmListeners(const LibrdmacmListeners&) = delete;
    LibrdmacmListeners& operator=(const LibrdmacmListeners&) = delete;
    ~LibrdmacmListeners();

    // A program that starts while the names are withdrawn finds no daemon, and asks the kernel.
    void set_published(bool published);
    // Withdraws the names, and takes in who is still waiting.
    void hand_over();

private:
    [[nodiscard]] std::string path_of(const char* name) const;
    void publish();
    void withdraw();

    std::string folder_;
    std::list<Listener> listeners_;
    std::optional<uint16_t> tcp_port_;
    std::optional<PublishedFile> port_file_;
    bool published_ = true;
};

} // namespace ibr
