// SPDX-License-Identifier: MIT
// Reads an adapter's ports, opens their channels, and passes on what arrives.
#include "adapter.hpp"

#include <utility>

namespace ibr {
namespace {

constexpr std::chrono::seconds poll_interval(2);
constexpr std::chrono::seconds repair_delay(1);
constexpr std::chrono::seconds hotplug_grace(15);

// Permissions change without any event, so a failure is retried. The pause doubles from 1 s to
// about 17 minutes.
constexpr std::chrono::seconds first_retry(1);
constexpr unsigned most_retry_doublings = 10;

// The limit on the queue pairs of an adapter, counting those that are still being created or
// destroyed. Each of those holds a thread and pinned memory for as long as the firmware hangs.
constexpr size_t most_queue_pairs_per_group = 4;

} // namespace

Adapter::Adapter(Host& host, node::Device device, std::function<void()> lost)
    : host_(host), device_(std::move(device)), lost_(std::move(lost)),
      retry_(host.loop, [this] { start_reading(); }), poll_(host.loop, [this] { start_reading(); }),
      repair_(host.loop,
              [this] {
                  for (const EndpointId& endpoint : std::exchange(broken_peers_, {}))
                      peers_.erase(endpoint);
                  update_memberships();
              }),
      grace_(host.loop, [this] {
          if (has_failure_)
              start_reading();
      })
{
}

Adapter::~Adapter()
{
    for (const auto& [id, port] : ports_)
        host_.resolver.remove_port(id);
}

void Adapter::open_now()
{
    node::AdapterReading reading = node::read_adapter(device_.name, nullptr);
    reading.verbs = host_.background.adopt(std::move(reading.verbs));
    apply(std::move(reading));
}

void Adapter::open_later()
{
    grace_.set_after(hotplug_grace);
    start_reading();
}

void Adapter::reconfigure()
{
    close_ports(
        [&](const PortInfo& info) { return host_.excluded.match(info.device, info.number); });
    for (auto& [id, port] : ports_)
        if (!host_.resolver.ports().at(id).is_suspended())
            announce(id, port);
    retries_ = 0;
    start_reading();
}

void Adapter::retry()
{
    if (!has_failure_ && !reading_is_current_)
        return;
    retries_ = 0;
    start_reading();
}

void Adapter::drain_events()
{
    if (verbs_ && !on_events(verbs_->take_events()))
        return;
    for (auto& [id, port] : ports_)
        if (!on_mads(id, port.sa->take_arrivals()))
            return;
}

void Adapter::log_once(LogLevel level, const std::string& subject, const std::string& text)
{
    if (level == LogLevel::warning && grace_.is_set())
        log::write(LogLevel::debug, subject, text);
    else if (logged_.insert(subject + text).second)
        log::write(level, subject, text);
}

void Adapter::fail(const std::string& subject, const std::string& text)
{
    log_once(LogLevel::warning, subject, text);
    if (std::exchange(has_failure_, true))
        return;
    const auto pause = first_retry * (1 << std::min(retries_++, most_retry_doublings));
    log::write(LogLevel::debug, device_.name, fmt::format("trying again in {} s", pause.count()));
    retry_.set_after(pause);
}

// A multicast channel that is still opening may yet fail.
void Adapter::reset_retries_if_healthy()
{
    const auto is_open = [](const auto& item) { return item.second.is_open(); };
    if (!has_failure_ && std::ranges::all_of(peers_, is_open))
        retries_ = 0;
}

// Only one reading runs at a time. A call during a reading may be about a change that the reading
// has missed, so the result is then dropped and the ports are read again.
void Adapter::start_reading()
{
    if (reading_is_current_) {
        *reading_is_current_ = false;
        return;
    }
    retry_.stop();
    poll_.stop();
    reading_is_current_ = std::make_shared<bool>(true);
    host_.background.run(
        [name = device_.name, verbs = verbs_ ? verbs_->context() : nullptr] {
            return node::read_adapter(name, verbs);
        },
        [this, awaited = std::weak_ptr(reading_is_current_), &background = host_.background,
         opens_verbs = !verbs_](node::AdapterReading reading) {
            if (opens_verbs)
                reading.verbs = background.adopt(std::move(reading.verbs));
            if (!awaited.expired())
                finish_reading(std::move(reading));
        });
}

void Adapter::finish_reading(node::AdapterReading reading)
{
    if (!*std::exchange(reading_is_current_, nullptr))
        start_reading();
    else if (!reading.is_readable && !ports_.empty())
        std::function{lost_}(); // the adapter has probably been removed or renamed
    else
        apply(std::move(reading));
}

void Adapter::apply(node::AdapterReading reading)
{
    has_failure_ = false;
    skipped_ = std::move(reading.skipped);
    if (!reading.is_readable)
        fail(device_.name, "cannot read its ports from sysfs; trying again later");

    std::erase_if(reading.ports, [&](const PortInfo& info) {
        const bool is_excluded = host_.excluded.match(info.device, info.number);
        if (is_excluded)
            skipped_.push_back({info.name(), SkippedPort::Reason::excluded});
        return is_excluded;
    });
    close_ports([&](const PortInfo& info) {
        return std::ranges::count(reading.ports, info.number, &PortInfo::number) == 0;
    });
    for (const PortInfo& info : reading.ports)
        open_port(info);
    watch_events(reading);

    for (auto& [id, port] : ports_)
        announce(id, port);
    update_memberships();
    reset_retries_if_healthy();
}

void Adapter::watch_events(node::AdapterReading& reading)
{
    if (ports_.empty()) {
        peers_.clear();
        verbs_.reset();
        return;
    }
    try {
        if (reading.verbs && !verbs_)
            verbs_ = std::make_unique<VerbsDevice>(
                host_.loop, std::move(reading.verbs),
                [this](const VerbsDevice::Events& events) { on_events(events); });
    } catch (const std::system_error& error) {
        reading.verbs_error = error.what();
    }
    if (verbs_)
        return;
    log_once(LogLevel::warning, device_.name,
             fmt::format("no verbs ({}), so no multicast and no events; polling the ports",
                         reading.verbs_error));
    poll_.set_after(poll_interval);
}

Adapter::OpenPorts::iterator Adapter::find_port(uint8_t number)
{
    return std::ranges::find(ports_, number,
                             [](const auto& item) { return item.second.info.number; });
}

void Adapter::open_port(const PortInfo& info)
{
    if (const auto port = find_port(info.number); port != ports_.end()) {
        port->second.info = info;
        return;
    }
    try {
        const PortId id{++host_.last_port_id};
        auto channel = std::make_unique<SaChannel>(
            host_.loop, info, [this, id](auto batch) { on_mads(id, std::move(batch)); });
        ports_.emplace(id, OpenPort{info, std::move(channel)});
    } catch (const std::system_error& error) {
        if (skipped_.emplace_back(node::SaPort::explain(info, error)).is_fault())
            fail(info.name(), fmt::format("cannot reach the SA ({}); is ib_umad loaded, and may we "
                                          "open /dev/infiniband/umad*?",
                                          error.what()));
    }
}

void Adapter::close_ports(const std::function<bool(const PortInfo&)>& is_unwanted)
{
    std::erase_if(ports_, [&](const auto& item) {
        if (!is_unwanted(item.second.info))
            return false;
        host_.resolver.remove_port(item.first);
        return true;
    });
}

void Adapter::announce(PortId id, OpenPort& port)
{
    Resolver& resolver = host_.resolver;
    const bool wants_notices = resolver.policy().sa.notices;
    port.info.has_reports = port.sa->port().want_reports(wants_notices);
    if (wants_notices && !port.info.has_reports)
        log_once(LogLevel::info, port.info.name(),
                 "another program takes the SA's notices; going on without them");
    resolver.set_wall_clock_lead(wall_clock_lead());
    resolver.update_port(id, port.info);
}

bool Adapter::on_events(const VerbsDevice::Events& events)
{
    if (events.device_lost) {
        std::function{lost_}();
        return false;
    }
    bool concerns_us = false;
    for (const uint8_t number : events.ports) {
        if (const auto port = find_port(number); port != ports_.end()) {
            host_.resolver.on_port_event(port->first);
            concerns_us = true;
        }
    }
    if (concerns_us)
        start_reading();
    return true;
}

bool Adapter::on_mads(PortId id, std::vector<SaChannel::Received> batch)
{
    const OpenPort& port = ports_.at(id);

    // Only MADs from the SM's LID count, because any port can send us a Report or guess a query's
    // transaction ID.
    std::erase_if(batch, [&](const SaChannel::Received& received) {
        return received.sender != port.info.sm_lid &&
               !std::holds_alternative<SaChannel::Lost>(received.what);
    });

    // Notices go to the core first, because a reply in the same batch may predate them. They go in
    // one call, so that the core invalidates once for the batch.
    std::set<Guid> changed;
    for (const SaChannel::Received& received : batch) {
        if (std::holds_alternative<SaChannel::Lost>(received.what)) {
            std::function{lost_}();
            return false;
        }
        const auto* report = std::get_if<sa::Report>(&received.what);
        if (!report)
            continue;
        port.sa->port().acknowledge(port.info, received);
        if (report->changed_port)
            changed.insert(report->changed_port->guid);
    }
    host_.resolver.on_notices(id, changed);

    for (SaChannel::Received& received : batch)
        if (auto* reply = std::get_if<sa::Reply>(&received.what))
            host_.resolver.on_sa_reply(id, std::move(*reply));
    return true;
}

void Adapter::send(const SaSend& query)
{
    if (const auto port = ports_.find(query.port); port != ports_.end())
        port->second.sa->port().send_query(port->second.info, sa::encode(query.query, query.tid),
                                           query.timeout);
}

void Adapter::send(const PeerSend& datagram)
{
    if (const auto channel = peers_.find(datagram.endpoint); channel != peers_.end())
        channel->second.send(datagram.to,
                             peer::encode(datagram.message, channel->second.group().sgid));
}

void Adapter::update_memberships()
{
    std::vector<Membership> wanted = host_.resolver.memberships();
    std::erase_if(wanted, [&](const Membership& membership) {
        return !verbs_ || !ports_.contains(membership.endpoint.port);
    });
    std::erase_if(peers_, [&](const auto& item) {
        return std::count(wanted.begin(), wanted.end(),
                          Membership{item.first, item.second.group()}) == 0;
    });
    std::erase_if(live_queue_pairs_, [](const auto& reference) { return reference.expired(); });
    for (const Membership& membership : wanted) {
        if (peers_.contains(membership.endpoint))
            continue;
        const PortInfo& port = ports_.at(membership.endpoint.port).info;
        if (live_queue_pairs_.size() < most_queue_pairs_per_group * wanted.size())
            join(membership, port);
        else
            fail(port.name(), "no multicast: the adapter is slow to create or destroy queue pairs");
    }
}

// A queue pair holds its pointer to the device until it has been destroyed. Each gets a pointer
// with its own reference count, so that we can tell how many queue pairs still exist.
node::Verbs Adapter::verbs_for_queue_pair()
{
    const auto owner = std::make_shared<node::Verbs>(verbs_->context());
    live_queue_pairs_.push_back(owner);
    return {owner, owner->get()};
}

void Adapter::join(const Membership& membership, const PortInfo& port)
{
    const EndpointId endpoint = membership.endpoint;
    PeerChannel::Handlers handlers{
        .received =
            [this, endpoint](const PeerSender& sender, ByteView payload) {
                host_.resolver.on_peer_datagram(endpoint, sender, payload);
            },
        .broken =
            [this, endpoint] {
                broken_peers_.insert(endpoint);
                if (!repair_.is_set())
                    repair_.set_after(repair_delay);
            },
        .opened = [this] { reset_retries_if_healthy(); },
        .failed_to_open =
            [this, endpoint, name = port.name()](const std::string& error) {
                peers_.erase(endpoint);
                fail(name, fmt::format("no multicast: {}", error));
            },
    };
    peers_.try_emplace(endpoint, host_.loop, host_.background, verbs_for_queue_pair(), port,
                       membership.group, std::move(handlers));
}

} // namespace ibr
