// SPDX-License-Identifier: MIT
// Joins the front ends and the sources to the core, and sees to start, reload and stop.
#pragma once

#include "acm_clients.hpp"
#include "acm_listeners.hpp"
#include "adapters.hpp"
#include "host_name_watch.hpp"
#include "ip_monitor.hpp"
#include "kernel_service.hpp"
#include "librdmacm_listeners.hpp"
#include "map_folder.hpp"
#include "process.hpp"
#include "reloader.hpp"
#include "route_file.hpp"
#include "server.hpp"

namespace ibr {

class Daemon {
public:
    // The daemon is listening once this returns. Throws if it cannot start.
    Daemon(config::Flags flags, Settings settings, InheritedSockets inherited, bool has_stderr);

    // Returns after SIGTERM or SIGINT.
    void run();

private:
    [[nodiscard]] std::string runtime_path(const char* name) const;
    void apply(config::Config config);
    void configure_resolver();
    void apply_reloaded(Settings& settings);
    void update_kernel_service();

    void finish_turn();
    void on_ports_changed();
    void deliver(const Outbox& out);
    [[nodiscard]] std::string status_line() const;

    void on_signal(int signal);
    void begin_stop();
    [[nodiscard]] bool has_stopped() const;

    config::Config config_;
    bool has_stderr_;
    Fd lock_;

    EventLoop loop_;
    ServiceManager service_manager_;
    Signals signals_;
    Background background_;

    KernelRoutes routes_;
    Resolver resolver_;
    Timer core_timer_;

    Adapters adapters_;
    IpMonitor ip_monitor_;
    HostNameWatch host_name_watch_{loop_, [this] { configure_resolver(); }};
    RouteFile route_file_;
    MapFolder map_folder_{loop_, background_, resolver_};

    SharedTable table_;
    RequestDispatcher dispatcher_;
    AcmClients clients_;
    std::optional<KernelService> kernel_;
    bool kernel_refused_ = false;
    std::optional<control::Server> control_;
    std::optional<PublishedFile> pid_file_;
    std::optional<AcmListeners> listeners_;
    std::optional<LibrdmacmListeners> librdmacm_listeners_;

    Reloader reloader_;
    bool stopping_ = false;
    Timer drain_limit_;
    Timer unsubscribe_limit_;
};

} // namespace ibr
