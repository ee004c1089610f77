// SPDX-License-Identifier: MIT
#include "adapters.hpp"

#include "port_scan.hpp"

#include <infiniband/umad.h>
#include <linux/netlink.h>

namespace ibr {
namespace {

// A new adapter sends several uevents, as its umad and uverbs devices appear.
constexpr std::chrono::milliseconds settle_time(200);

// Containers get no uevents, and permissions change without any.
constexpr std::chrono::seconds patrol_interval(30);

constexpr uint32_t kernel_uevent_group = 1;

} // namespace

Adapters::Adapters(EventLoop& loop, Resolver& resolver)
    : loop_(loop), resolver_(resolver), settle_(loop, [this] { rescan(); }),
      patrol_(loop, [this] { patrol(); })
{
    umad_init();
    listen_for_hotplug();
    rescan();
    started_ = true;
    patrol_.set_after(patrol_interval);
}

void Adapters::listen_for_hotplug()
{
    try {
        uevents_.emplace(NETLINK_KOBJECT_UEVENT, kernel_uevent_group);
        uevent_watch_.emplace(loop_, uevents_->fd(), [this](uint32_t) { read_uevents(); });
    } catch (const std::system_error& error) {
        log::info("no uevents ({}); looking for new adapters every {} s", error.what(),
                  patrol_interval.count());
    }
}

void Adapters::read_uevents()
{
    bool relevant = false;
    for (ByteView event; !(event = uevents_->receive()).empty();) {
        const std::string_view text(reinterpret_cast<const char*>(event.data()), event.size());
        relevant = relevant || text.find("SUBSYSTEM=infiniband") != std::string_view::npos;
    }
    if ((uevents_->take_overrun() || relevant) && !settle_.is_set())
        settle_.set_after(settle_time);
}

void Adapters::patrol()
{
    const std::set<std::string> present = scan_devices();
    if (present.size() != adapters_.size() ||
        std::any_of(adapters_.begin(), adapters_.end(), [&](const auto& item) {
            return !present.contains(item.first) || item.second.is_incomplete();
        }))
        rescan();
    patrol_.set_after(patrol_interval);
}

void Adapters::rescan()
{
    const std::set<std::string> present = scan_devices();
    std::erase_if(adapters_, [&](const auto& item) { return !present.contains(item.first); });
    for (const std::string& name : present) {
        const auto new_port_id = [this] { return PortId{++last_port_id_}; };
        const auto lost = [this, name] {
            adapters_.erase(name);
            settle_.set_after(settle_time);
        };
        const auto [adapter, is_new] =
            adapters_.try_emplace(name, loop_, resolver_, name, new_port_id, lost);
        if (is_new && started_)
            adapter->second.begin_grace();
        adapter->second.rescan();
    }
}

void Adapters::catch_up()
{
    // One that finds itself lost is erased.
    for (auto adapter = adapters_.begin(); adapter != adapters_.end();)
        adapter++->second.catch_up();
}

void Adapters::deliver(const Outbox& out)
{
    for (auto& [name, adapter] : adapters_) {
        if (out.memberships_changed)
            adapter.update_memberships();
        for (const SaSend& query : out.sa_sends)
            adapter.send(query);
        for (const PeerSend& datagram : out.peer_sends)
            adapter.send(datagram);
    }
}

} // namespace ibr
