// SPDX-License-Identifier: MIT
// The daemon's start, its turns, the delivery of the core's outbox, and its stop.
#include "daemon.hpp"

#include "snapshot_file.hpp"
#include "system_resolver.hpp"

#include <csignal>
#include <utility>

namespace ibr {
namespace {

constexpr char snapshot_file[] = "ibresolved/snapshot";

// How long a stop waits for the SA to confirm that our subscriptions are withdrawn.
constexpr std::chrono::milliseconds unsubscribe_time(250);

uint64_t random_seed()
{
    std::random_device device;
    return uint64_t{device()} << 32 | device();
}

const config::Config& start_logging(const config::Config& config, bool has_stderr)
{
    log::set_level(config.log_level);
    log::open(config.log_file, has_stderr);
    return config;
}

} // namespace

Daemon::Daemon(config::Flags flags, Settings settings, InheritedSockets inherited, bool has_stderr)
    : config_(start_logging(settings.config.value(), has_stderr)), has_stderr_(has_stderr),
      lock_(lock_folder(runtime_path(acm::private_dir), "ibresolved")), service_manager_(loop_),
      signals_(loop_, [this](int signal) { on_signal(signal); }), background_(loop_),
      resolver_(config_.policy, routes_, loop_.now(), random_seed()), core_timer_(loop_, [] {}),
      adapters_(loop_, background_, resolver_, config_.excluded_ports),
      ip_monitor_(loop_, background_, resolver_), route_file_(background_, resolver_),
      table_(loop_, resolver_, runtime_path(acm::table_file)), dispatcher_(resolver_, table_),
      clients_(loop_, dispatcher_, table_, inherited.busy_marks),
      reloader_(loop_, background_, service_manager_, std::move(flags),
                [this](Settings& read) { apply_reloaded(read); }),
      drain_limit_(loop_, [] {}), unsubscribe_limit_(loop_, [] {})
{
    for (const std::string& warning : settings.warnings)
        log::warning("{}", warning);
    // The hosts file's file system may not be mounted yet, and the other sources work without it.
    if (settings.hosts)
        resolver_.set_hosts(std::move(*settings.hosts));
    else
        log::warning("{}; going on without it until a reload", settings.error);

    apply(config_);
    if (resolver_.ports().empty())
        log::info("no InfiniBand port yet; refusing lookups until one appears");

    control_.emplace(
        loop_, runtime_path(acm::control_file),
        control::DaemonParts{resolver_, dispatcher_, table_, clients_, kernel_,
                             [this](Reloader::Done done) { reloader_.request(std::move(done)); },
                             [this] { return adapters_.skipped(); }, config_});
    const auto add_librdmacm = [this](Fd client) { clients_.add_librdmacm(std::move(client)); };
    accept_librdmacm_backlog(loop_, config_.server, inherited.activated, add_librdmacm);
    retire_unwanted_librdmacm_listeners(loop_, config_.server, inherited.librdmacm_listeners,
                                        add_librdmacm);
    listeners_.emplace(loop_, config_.server, inherited,
                       [this](Fd client) { clients_.add_tool(std::move(client)); });
    for (Fd& client : inherited.librdmacm_clients)
        clients_.inherit_librdmacm(std::move(client));
    for (Fd& client : inherited.tool_clients)
        clients_.add_tool(std::move(client));
    librdmacm_listeners_.emplace(loop_, config_.server, std::move(inherited.librdmacm_listeners),
                                 add_librdmacm);
    restore_snapshot(resolver_, runtime_path(snapshot_file));

    try {
        if (!config_.server.pid_file.empty())
            pid_file_.emplace(config_.server.pid_file, fmt::format("{}\n", getpid()));
    } catch (const std::system_error& error) {
        log::warning("no PID file: {}", error.what());
    }

    // Otherwise the time that the start took would count as the SA's latency.
    resolver_.start_turn(std::chrono::steady_clock::now());
    finish_turn();
    service_manager_.set_status(status_line());
    log::info("ibresolved {} is listening on {}", IBRESOLVED_VERSION, listeners_->describe());
    service_manager_.ready();
}

std::string Daemon::runtime_path(const char* name) const
{
    return config_.server.runtime_dir + "/" + name;
}

void Daemon::apply(config::Config config)
{
    config_ = std::move(config);
    configure_resolver();
    route_file_.set_path(config_.route_file);
    map_folder_.configure(config_.map);
    table_.set_enabled(config_.shared_table);
    clients_.set_limit(config_.server.max_clients);
    update_kernel_service();
}

void Daemon::configure_resolver()
{
    resolver_.configure(config_.policy, config_.endpoints, host_name());
}

// The service starts only once there is a port, because opening its socket makes the kernel load
// the RDMA stack.
void Daemon::update_kernel_service()
{
    if (!config_.kernel || stopping_) {
        kernel_.reset();
        return;
    }
    if (kernel_ || kernel_refused_ || resolver_.ports().empty())
        return;
    try {
        kernel_.emplace(loop_, dispatcher_, [this] { adapters_.drain_events(); });
    } catch (const std::system_error& error) {
        kernel_refused_ = true;
        log::warning("not serving the kernel, which needs RDMA netlink and CAP_NET_ADMIN: {}",
                     error.what());
    }
}

void Daemon::run()
{
    const std::function<void()> woke = [this] { resolver_.start_turn(loop_.now()); };
    while (!has_stopped()) {
        loop_.turn(woke);
        finish_turn();
    }
    table_.set_enabled(false);
    save_snapshot(resolver_, runtime_path(snapshot_file));
    clients_.hand_over();
}

void Daemon::finish_turn()
{
    for (;;) {
        resolver_.step();
        table_.apply_invalidations();
        if (resolver_.outbox().empty())
            break;
        deliver(std::exchange(resolver_.outbox(), {}));
    }
    clients_.store_new_clients();
    if (librdmacm_listeners_)
        librdmacm_listeners_->set_published(!clients_.is_crowded());
    if (control_)
        control_->serve();
    core_timer_.set(resolver_.next_deadline());
}

void Daemon::deliver(const Outbox& out)
{
    adapters_.deliver(out);
    dispatcher_.deliver(out.replies);
    clients_.flush();
    for (const Solicitation& wanted : out.solicitations)
        ip_monitor_.solicit(wanted);
    for (const Address& name : out.name_lookups)
        look_up_name(background_, resolver_, name);

    for (const Event& event : out.events) {
        log::write(event.level, event.port, event.text);
        if (control_)
            control_->announce(event);
    }
    if (out.ports_changed)
        on_ports_changed();
}

void Daemon::on_ports_changed()
{
    update_kernel_service();
    route_file_.seed_new_ports();
    map_folder_.read();
    service_manager_.set_status(status_line());
}

std::string Daemon::status_line() const
{
    std::string line;
    for (const auto& [id, port] : resolver_.ports()) {
        const char* state = "active";
        if (!port.info().active)
            state = "not active";
        else if (port.has_outage())
            state = "active, but the SA does not answer";
        line += fmt::format("{}{} {}", line.empty() ? "" : "; ", port.info().name(), state);
    }
    return line.empty() ? "no InfiniBand port" : line;
}

void Daemon::on_signal(int signal)
{
    if (signal == SIGHUP)
        reloader_.request([](const std::string&, const config::Warnings&) {});
    else if (!stopping_)
        begin_stop();
}

void Daemon::apply_reloaded(Settings& settings)
{
    config::Config& config = settings.config.value();
    config::Server server = config_.server;
    server.max_clients = config.server.max_clients;
    if (std::exchange(config.server, server) != server)
        settings.warnings.emplace_back(
            "changes under 'server', other than max_clients and timeout, need a restart");
    resolver_.set_hosts(std::move(settings.hosts.value()));
    apply(start_logging(config, has_stderr_));
    adapters_.reconfigure(config_.excluded_ports);
    table_.apply_invalidations();
}

void Daemon::begin_stop()
{
    stopping_ = true;
    service_manager_.stopping();
    log::info("stopping");
    reloader_.stop();
    update_kernel_service();
    librdmacm_listeners_.value().hand_over();
    librdmacm_listeners_.reset();
    listeners_.value().hand_over();
    listeners_.reset();
    control_.reset();
    clients_.begin_stop();
    resolver_.close();
    unsubscribe_limit_.set_after(unsubscribe_time);
    drain_limit_.set_after(config_.policy.request_timeout + unsubscribe_time);
}

bool Daemon::has_stopped() const
{
    return stopping_ && (clients_.waiting_requests() == 0 || !drain_limit_.is_set()) &&
           (resolver_.is_closed() || !unsubscribe_limit_.is_set());
}

} // namespace ibr
