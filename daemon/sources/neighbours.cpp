// SPDX-License-Identifier: MIT
// Follows neighbour entries, reports their changes to the core, and makes the kernel check them.
#include "neighbours.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace ibr {
namespace {

using State = route::Neighbour::State;

constexpr uint16_t discard_port = 9;

// An empty datagram starts ARP or neighbour discovery, and needs no privilege. Each gets its own
// socket, because one that waits for a dead peer is charged to its socket's buffer.
void send_empty_datagram(int interface, const Address& address)
{
    const Fd socket(::socket(address.family(), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const uint32_t index = htonl(static_cast<uint32_t>(interface));
    const bool is_ipv4 = address.family() == AF_INET;
    if (setsockopt(socket.get(), is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6,
                   is_ipv4 ? IP_UNICAST_IF : IPV6_UNICAST_IF, &index, sizeof(index)) != 0)
        return;
    sockaddr_storage name{};
    const socklen_t length = address.to_sockaddr(name, discard_port);
    sendto(socket.get(), "", 0, MSG_DONTROUTE, reinterpret_cast<const sockaddr*>(&name), length);
}

// A probe needs CAP_NET_ADMIN. Without that, traffic makes the kernel check within five seconds.
bool probe_neighbours(const std::set<Neighbours::Key>& neighbours)
try {
    KernelRoutes kernel;
    for (const auto& [interface, address] : neighbours)
        if (!kernel.probe(interface, address))
            send_empty_datagram(interface, address);
    return true;
} catch (const std::system_error&) {
    return false;
}

} // namespace

void Neighbours::report(const Key& key, const Entry& entry)
{
    resolver_.on_neighbour(key.first, key.second, entry.gid,
                           entry.last_confirmed.value_or(resolver_.now()));
}

// A peer that stops answering, comes back, or has a new hardware address may have a new LID too.
void Neighbours::report_change(const Key& key, const route::Neighbour& neighbour)
{
    const auto old = entries_.find(key);
    if (neighbour.state == State::failed) {
        if (failed_.size() >= limits::addresses)
            failed_.erase(failed_.begin());
        std::optional<Gid>& last = failed_[key];
        if (old != entries_.end())
            last = old->second.gid;
        resolver_.on_neighbour_changed(key.first, key.second,
                                       last ? std::vector{*last} : std::vector<Gid>{});
    } else if (neighbour.state == State::removed) {
        // The kernel removes a failed entry long before a peer has rebooted.
        if (const auto failed = failed_.find(key); failed != failed_.end() && !failed->second)
            failed_.erase(failed);
    } else if (neighbour.has_gid()) {
        if (failed_.erase(key) > 0)
            resolver_.on_neighbour_changed(key.first, key.second, {neighbour.gid});
        else if (old != entries_.end() && (old->second.gid != neighbour.gid ||
                                           old->second.queue_pair != neighbour.queue_pair))
            resolver_.on_neighbour_changed(key.first, key.second, {old->second.gid, neighbour.gid});
    }
}

void Neighbours::update(const route::Neighbour& neighbour)
{
    const Key key{neighbour.interface, neighbour.address};
    report_change(key, neighbour);
    if (!neighbour.has_gid()) {
        if (entries_.erase(key) > 0)
            resolver_.on_neighbour(key.first, key.second, std::nullopt, resolver_.now());
        return;
    }
    Entry entry{neighbour.gid, neighbour.queue_pair};
    if (neighbour.state == State::unconfirmed) {
        const Duration tick = Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
        entry.last_confirmed = resolver_.now() - tick * neighbour.ticks_since_confirmed;
    }
    entries_.insert_or_assign(key, entry);
    report(key, entry);
}

// A dump mostly repeats what we know. So both sorted lists are walked in step, and only the
// differences reach the core.
void Neighbours::replace(const std::map<Key, route::Neighbour>& neighbours)
{
    std::vector<route::Neighbour> changes;
    const auto note_removal = [&](const Key& key) {
        changes.push_back({key.first, key.second, State::removed});
    };
    auto known = entries_.begin();
    for (const auto& [key, neighbour] : neighbours) {
        for (; known != entries_.end() && known->first < key; ++known)
            note_removal(known->first);
        const Entry* old =
            known != entries_.end() && known->first == key ? &known++->second : nullptr;
        const bool is_same =
            old && neighbour.has_gid() && old->gid == neighbour.gid &&
            old->queue_pair == neighbour.queue_pair &&
            old->last_confirmed.has_value() == (neighbour.state == State::unconfirmed);
        if (!is_same)
            changes.push_back(neighbour);
    }
    for (; known != entries_.end(); ++known)
        note_removal(known->first);
    for (const auto& [key, gid] : failed_)
        if (!neighbours.contains(key))
            note_removal(key);
    for (const route::Neighbour& change : changes)
        update(change);
}

void Neighbours::solicit(const Solicitation& wanted)
{
    const auto known = entries_.find({wanted.interface, wanted.address});
    if (known == entries_.end()) {
        send_empty_datagram(wanted.interface, wanted.address);
        return;
    }
    report(known->first, known->second);
    if (known->second.last_confirmed) {
        to_probe_.insert(known->first);
        start_probing();
    }
}

// One thread at a time takes all that has collected. If it fails, the core's next round asks again.
void Neighbours::start_probing()
{
    if (to_probe_.empty() || std::exchange(is_probing_, true))
        return;
    background_.run([keys = std::exchange(to_probe_, {})] { return probe_neighbours(keys); },
                    [this](bool) {
                        is_probing_ = false;
                        start_probing();
                    });
}

} // namespace ibr
