// SPDX-License-Identifier: MIT
#include "adapter.hpp"

#include "port_scan.hpp"

namespace ibr {
namespace {

constexpr std::chrono::seconds poll_interval(2);
constexpr std::chrono::seconds repair_delay(1);
constexpr std::chrono::seconds hotplug_grace(15);

} // namespace

Adapter::Adapter(EventLoop& loop, Resolver& resolver, std::string name,
                 std::function<PortId()> new_port_id, std::function<void()> lost)
    : loop_(loop), resolver_(resolver), name_(std::move(name)),
      new_port_id_(std::move(new_port_id)), lost_(std::move(lost)),
      poll_(loop, [this] { read_ports({}); }),
      repair_(loop,
              [this] {
                  for (const EndpointId& endpoint : std::exchange(broken_peers_, {}))
                      peers_.erase(endpoint);
                  update_memberships();
              }),
      grace_(loop, [this] { rescan(); })
{
}

Adapter::~Adapter()
{
    for (const auto& [id, port] : ports_)
        resolver_.remove_port(id);
}

void Adapter::begin_grace()
{
    grace_.set_after(hotplug_grace);
}

void Adapter::complain_once(LogLevel level, const std::string& subject, const std::string& text)
{
    if (level == LogLevel::warning && grace_.is_set())
        log::write(LogLevel::debug, subject, text);
    else if (complaints_.insert(subject + text).second)
        log::write(level, subject, text);
}

std::vector<PortInfo> Adapter::scan()
{
    if (auto ports = scan_ports(name_))
        return std::move(*ports);
    // It may have failed only for now, and no event would tell us.
    incomplete_ = true;
    complain_once(LogLevel::warning, name_, "cannot read its ports from sysfs; trying again later");
    return {};
}

void Adapter::rescan()
{
    incomplete_ = false;
    // Before the ports are read, so that no change falls between the two.
    if (!verbs_ && !scan().empty())
        open_verbs();
    read_ports({});
    update_memberships();
}

void Adapter::catch_up()
{
    if (verbs_ && !on_events(verbs_->take_events()))
        return;
    for (auto& [id, port] : ports_)
        if (!on_mads(id, port.sa->take_arrivals()))
            return;
}

void Adapter::open_verbs()
{
    try {
        verbs_ = std::make_unique<VerbsDevice>(
            loop_, name_, [this](const VerbsDevice::Events& events) { on_events(events); });
    } catch (const std::system_error& error) {
        incomplete_ = true;
        complain_once(LogLevel::warning, name_,
                      fmt::format("no verbs ({}), so no multicast and no events; polling the ports",
                                  error.what()));
    }
}

void Adapter::read_ports(const std::set<uint8_t>& with_events)
{
    std::vector<PortInfo> found = scan();
    for (auto port = ports_.begin(); port != ports_.end();) {
        if (std::any_of(found.begin(), found.end(), [&](const PortInfo& info) {
                return info.number == port->second.info.number;
            })) {
            ++port;
            continue;
        }
        resolver_.remove_port(port->first);
        port = ports_.erase(port);
    }
    for (PortInfo& info : found) {
        const bool had_event = with_events.contains(info.number);
        update_port(std::move(info), had_event);
    }
    if (!verbs_ && !ports_.empty())
        poll_.set_after(poll_interval);
}

void Adapter::update_port(PortInfo info, bool had_event)
{
    auto port = std::find_if(ports_.begin(), ports_.end(), [&](const auto& item) {
        return item.second.info.number == info.number;
    });
    if (port == ports_.end()) {
        const PortId id = new_port_id_();
        try {
            auto channel = std::make_unique<SaChannel>(
                loop_, info, [this, id](auto batch) { on_mads(id, std::move(batch)); });
            port = ports_.emplace(id, OpenPort{.sa = std::move(channel)}).first;
        } catch (const std::system_error& error) {
            incomplete_ = true;
            complain_once(
                LogLevel::warning, info.name(),
                fmt::format("cannot reach the SA ({}); is ib_umad loaded, and may we open "
                            "/dev/infiniband/umad*?",
                            error.what()));
            return;
        }
    }

    if (verbs_)
        verbs_->complete(info);
    const bool wants_notices = resolver_.policy().sa.notices;
    info.has_reports = port->second.sa->want_reports(wants_notices);
    if (wants_notices && !info.has_reports)
        complain_once(LogLevel::info, info.name(),
                      "another program takes the SA's notices; going on without them");
    port->second.info = info;
    resolver_.set_wall_clock_lead(std::chrono::system_clock::now().time_since_epoch() -
                                  std::chrono::steady_clock::now().time_since_epoch());
    resolver_.update_port(port->first, std::move(info), had_event);
}

bool Adapter::on_events(const VerbsDevice::Events& events)
{
    if (events.device_lost)
        std::function{lost_}();
    else if (!events.ports.empty())
        read_ports(events.ports);
    return !events.device_lost;
}

bool Adapter::on_mads(PortId id, std::vector<SaChannel::Received> batch)
{
    const OpenPort& port = ports_.at(id);

    // Any port can send us a Report, or guess a query's transaction ID.
    std::erase_if(batch, [&](const SaChannel::Received& received) {
        return received.sender != port.info.sm_lid &&
               !std::holds_alternative<SaChannel::Lost>(received.what);
    });

    // Notices first, and together: each call scans the cache, and a reply may predate them.
    std::set<Guid> changed;
    for (const SaChannel::Received& received : batch) {
        if (std::holds_alternative<SaChannel::Lost>(received.what)) {
            std::function{lost_}();
            return false;
        }
        const auto* report = std::get_if<sa::Report>(&received.what);
        if (!report)
            continue;
        port.sa->acknowledge(port.info, received);
        if (report->changed_port)
            changed.insert(report->changed_port->guid);
    }
    resolver_.on_notices(id, changed);

    for (SaChannel::Received& received : batch)
        if (auto* reply = std::get_if<sa::Reply>(&received.what))
            resolver_.on_sa_reply(id, std::move(*reply));
    return true;
}

void Adapter::send(const SaSend& query)
{
    if (const auto port = ports_.find(query.port); port != ports_.end())
        port->second.sa->send_query(port->second.info, sa::encode(query.query, query.tid),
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
    const std::vector<Membership> wanted = resolver_.memberships();
    std::erase_if(peers_, [&](const auto& item) {
        return std::count(wanted.begin(), wanted.end(),
                          Membership{item.first, item.second.group()}) == 0;
    });
    for (const Membership& membership : wanted) {
        const auto port = ports_.find(membership.endpoint.port);
        if (verbs_ && port != ports_.end() && !peers_.contains(membership.endpoint))
            join(membership, port->second.info);
    }
}

void Adapter::join(const Membership& membership, const PortInfo& port)
{
    const EndpointId endpoint = membership.endpoint;
    PeerChannel::Handlers handlers{
        .received =
            [this, endpoint](const PeerSender& sender, ByteView payload) {
                resolver_.on_peer_datagram(endpoint, sender, payload);
            },
        .broken =
            [this, endpoint] {
                broken_peers_.insert(endpoint);
                if (!repair_.is_set())
                    repair_.set_after(repair_delay);
            },
    };
    try {
        peers_.try_emplace(endpoint, loop_, verbs_->context(), port, membership.group,
                           std::move(handlers));
    } catch (const std::system_error& error) {
        incomplete_ = true;
        complain_once(LogLevel::warning, port.name(),
                      fmt::format("no multicast: {}", error.what()));
    }
}

} // namespace ibr
