// SPDX-License-Identifier: MIT
// The listening sockets for stock librdmacm, which finds them by ibacm.sock and ibacm.port.
#pragma once

#include "config.hpp"
#include "files.hpp"
#include "listener.hpp"

#include <list>

namespace ibr {

// The socket units of ibacm and of release 0.1.0 link ibacm.sock to ib_acme's socket. If such a
// unit started us, this removes the link. It then accepts the clients that wait on that socket, and
// treats them as librdmacm.
void accept_librdmacm_backlog(EventLoop& loop, const config::Server& settings,
                              const std::vector<Fd>& activated,
                              const std::function<void(Fd)>& accepted);

// Shuts down the previous run's listeners that the settings no longer call for. Call it before
// opening any listener, because after a change of server.port an old listener may hold ib_acme's
// new port.
void retire_unwanted_librdmacm_listeners(EventLoop& loop, const config::Server& settings,
                                         std::vector<Fd>& inherited,
                                         const std::function<void(Fd)>& accepted);

// librdmacm does not share ib_acme's sockets. Its requests look just like ib_acme's but are
// answered by other rules, and only the socket tells them apart.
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
    // Removes the names, and accepts the clients that are still waiting.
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
