// SPDX-License-Identifier: MIT
// Lists the node's adapters, and opens and closes them as the list changes.
#include "adapters.hpp"

#include "text.hpp"

#include <infiniband/umad.h>
#include <linux/netlink.h>

#include <utility>

namespace ibr {
namespace {

// A new adapter sends several uevents as its umad and uverbs devices appear, so we wait this long
// before listing the adapters.
constexpr std::chrono::milliseconds settle_time(200);

// Containers get no uevents, so the adapters are also listed at this interval.
constexpr std::chrono::seconds rescan_interval(30);

constexpr uint32_t kernel_uevent_group = 1;

} // namespace

Adapters::Adapters(EventLoop& loop, Background& background, Resolver& resolver,
                   PortPatterns excluded)
    : host_{loop, background, resolver, std::move(excluded)},
      settle_(loop, [this] { start_listing(); }), rescan_(loop, [this] { start_listing(); })
{
    umad_init();
    listen_for_hotplug();
    follow(node::list_devices(), &Adapter::open_now);
}

void Adapters::listen_for_hotplug()
{
    try {
        uevents_.emplace(NETLINK_KOBJECT_UEVENT, kernel_uevent_group);
        uevent_watch_.emplace(host_.loop, uevents_->fd(), [this](uint32_t) { read_uevents(); });
    } catch (const std::system_error& error) {
        log::info("no uevents ({}); looking for new adapters every {} s", error.what(),
                  rescan_interval.count());
    }
}

void Adapters::read_uevents()
{
    bool relevant = false;
    for (ByteView event; !(event = uevents_->receive()).empty();) {
        const std::string_view text(reinterpret_cast<const char*>(event.data()), event.size());
        relevant = relevant || text.find("SUBSYSTEM=infiniband") != std::string_view::npos;
    }
    if (!uevents_->take_overrun() && !relevant)
        return;
    had_uevent_ = true;
    if (!settle_.is_set())
        settle_.set_after(settle_time);
}

void Adapters::start_listing()
{
    if (std::exchange(is_listing_, true)) {
        settle_.set_after(settle_time);
        return;
    }
    using Listing = std::optional<std::vector<node::Device>>;
    host_.background.run(
        [] { return Listing{node::list_devices()}; },
        [this, had_uevent = std::exchange(had_uevent_, false)](const Listing& present) {
            is_listing_ = false;
            // A device node may have appeared.
            if (had_uevent)
                for (auto& [name, adapter] : adapters_)
                    adapter.retry();
            follow(present.value_or(devices_), &Adapter::open_later);
        });
}

std::optional<SkippedPort::Reason> Adapters::reason_to_skip(const node::Device& device) const
{
    if (device.is_omni_path)
        return SkippedPort::Reason::omni_path;
    if (host_.excluded.match(device.name))
        return SkippedPort::Reason::excluded;
    return std::nullopt;
}

// Closes the adapters that have gone and opens the new ones. It leaves the others alone.
void Adapters::follow(const std::vector<node::Device>& present, void (Adapter::*open)())
{
    devices_ = present;
    std::erase_if(adapters_, [&](const auto& item) {
        return std::ranges::none_of(devices_, [&](const node::Device& device) {
            return node::is_same_device(device, item.second.device()) && !reason_to_skip(device);
        });
    });
    for (const node::Device& device : devices_) {
        if (reason_to_skip(device) || adapters_.contains(device.name))
            continue;
        const auto lost = [this, name = device.name] {
            adapters_.erase(name);
            settle_.set_after(settle_time);
        };
        (adapters_.try_emplace(device.name, host_, device, lost).first->second.*open)();
    }
    rescan_.set_after(rescan_interval);
}

void Adapters::reconfigure(PortPatterns excluded)
{
    host_.excluded = std::move(excluded);
    std::erase_if(adapters_, [&](const auto& item) { return host_.excluded.match(item.first); });
    for (auto& [name, adapter] : adapters_)
        adapter.reconfigure();
    start_listing();
}

std::vector<SkippedPort> Adapters::skipped() const
{
    std::vector<SkippedPort> all;
    for (const node::Device& device : devices_) {
        if (const auto reason = reason_to_skip(device))
            all.push_back({printable(device.name), *reason});
        else if (const auto adapter = adapters_.find(device.name); adapter != adapters_.end())
            std::ranges::copy(adapter->second.skipped(), std::back_inserter(all));
    }
    return all;
}

void Adapters::drain_events()
{
    // The iterator advances first, because an adapter that finds its device gone is erased.
    for (auto adapter = adapters_.begin(); adapter != adapters_.end();)
        adapter++->second.drain_events();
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
