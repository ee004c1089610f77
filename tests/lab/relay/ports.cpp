// SPDX-License-Identifier: MIT
#include "ports.hpp"

#include <infiniband/umad_sm.h>
#include <utility>

namespace lab {
namespace {

namespace smp {
constexpr std::size_t hop_count = 7, data = 64, data_size = 64, first_hop = 129;
constexpr std::uint16_t direction_bit = 0x8000;
} // namespace smp

namespace node_info {
constexpr std::size_t type = 2, node_guid = 12, port_guid = 20;
}

namespace port_info {
constexpr std::size_t prefix = 8, lid = 16, sm_lid = 18, capabilities = 20, width = 31, state = 32,
                      physical_state = 33, lmc = 34, speed = 35, mtu_and_sm_sl = 36, mtu_cap = 41,
                      guid_capacity = 50, reregister_and_timeout = 51, extended_speed = 62;
}

// Copies one block of a Set into its table, and says whether that changed anything.
template <class Entry, std::size_t Size>
bool set_block(std::array<Entry, Size>& table, std::size_t block, View data, std::size_t first = 0)
{
    constexpr std::size_t entries = smp::data_size / sizeof(Entry);
    const auto before = table;
    for (std::size_t i = std::max(first, block * entries); i < (block + 1) * entries && i < Size;
         ++i)
        table[i] = load<Entry>(data, i % entries * sizeof(Entry));
    return table != before;
}

} // namespace

bool Port::owns(const Gid& gid) const
{
    const auto guid = load<std::uint64_t>(gid, 8);
    return guid != 0 && std::count(guids.begin(), guids.end(), guid) > 0;
}

Gid Port::gid(std::size_t index) const
{
    Gid gid;
    store(gid, 0, prefix);
    store(gid, 8, guids[index % guids.size()]);
    return gid;
}

void Port::raise(ibv_event_type event) const
{
    const auto code = static_cast<std::uint8_t>(event);
    for (Connection* watcher : watchers)
        watcher->write(bytes_of(code));
}

Port& Ports::named(const std::string& node)
{
    if (!by_name_.contains(node)) {
        const auto info = Simulator::Attachment(simulator_, node).node_info();
        const auto node_guid = load<std::uint64_t>(info, node_info::node_guid);
        Port& port = by_guid_[node_guid + 1]; // ibsim adds the port number
        port.node = node;
        port.node_guid = node_guid;
        port.guids[0] = node_guid + 1;
        by_name_[node] = &port;
    }
    Port& port = *by_name_[node];
    if (port.users == 0)
        read(port);
    return port;
}

Port& Ports::acquire(const std::string& node)
{
    Port& port = named(node);
    if (port.users++ == 0)
        in_use_.push_back(&port);
    return port;
}

void Ports::release(Port& port)
{
    if (--port.users == 0)
        std::erase(in_use_, &port);
}

void Ports::refresh()
{
    for (Port* port : in_use_)
        read(*port);
}

void Ports::read(Port& port)
{
    using namespace port_info;
    const auto info = Simulator::Attachment(simulator_, port.node).port_info();
    const auto update = [&port](auto& field, auto value, ibv_event_type event) {
        if (std::exchange(field, value) != value)
            port.raise(event);
    };

    port.physical_state = info[physical_state] >> 4;
    port.capabilities = load<std::uint32_t>(info, capabilities) | IBV_PORT_CLIENT_REG_SUP;
    port.mtu = info[mtu_and_sm_sl] >> 4;
    port.width = info[width];
    port.speed = info[extended_speed] >> 4 ? info[extended_speed] & 0xf0 : info[speed] >> 4;
    update(port.prefix, load<std::uint64_t>(info, prefix), IBV_EVENT_GID_CHANGE);
    const unsigned old_lmc = std::exchange(port.lmc, info[lmc] & 7);
    const unsigned old_lid = std::exchange(port.lid, load<std::uint16_t>(info, lid));
    if (port.lid != old_lid || port.lmc != old_lmc)
        port.raise(IBV_EVENT_LID_CHANGE);
    update(port.sm_lid, load<std::uint16_t>(info, sm_lid), IBV_EVENT_SM_CHANGE);

    const bool was_active = std::exchange(port.state, info[state] & 15) == IBV_PORT_ACTIVE;
    if (was_active != (port.state == IBV_PORT_ACTIVE))
        port.raise(was_active ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
    if (port.state != IBV_PORT_ACTIVE)
        port.groups.clear();
}

void Ports::port_info_set(Port& port, View data)
{
    using namespace port_info;
    if (port.users > 0)
        read(port);
    port.subnet_timeout = data[reregister_and_timeout] & 31;
    if (const unsigned sl = data[mtu_and_sm_sl] & 15; std::exchange(port.sm_sl, sl) != sl)
        port.raise(IBV_EVENT_SM_CHANGE);
    if (data[reregister_and_timeout] & 0x80 && honour_reregister) {
        port.groups.clear();
        port.raise(IBV_EVENT_CLIENT_REREGISTER);
    }
}

void Ports::lower_mtu(std::uint64_t node_guid, View request, std::span<std::uint8_t> answer)
{
    using namespace port_info;
    const std::uint32_t port = mad::modifier(request) & 0xff;
    const std::uint64_t dice = (node_guid * 64 + port) * 0x9e37'79b9'7f4a'7c15 >> 60;
    const unsigned cap = dice == 0 ? IBV_MTU_512 : dice < 3 ? IBV_MTU_1024 : IBV_MTU_2048;
    answer[mtu_cap] = static_cast<std::uint8_t>((answer[mtu_cap] & 0xf0) | cap);

    // The SM would reset the link in each sweep, if its setting did not stick.
    std::uint8_t& neighbour_mtu =
        neighbour_mtus_.try_emplace({node_guid, port}, answer[mtu_and_sm_sl] & 0xf0).first->second;
    if (mad::method(request) == UMAD_METHOD_SET)
        neighbour_mtu = request[smp::data + mtu_and_sm_sl] & 0xf0;
    answer[mtu_and_sm_sl] = static_cast<std::uint8_t>((answer[mtu_and_sm_sl] & 15) | neighbour_mtu);
}

void Ports::observe(const Port& sender, View request, Bytes& response)
{
    if (mad::management_class(request) != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
        return;
    const auto hops = request.subspan(smp::first_hop, request[smp::hop_count] % 64);
    const std::pair route{&sender, Bytes(hops.begin(), hops.end())};
    const auto asked = request.subspan(smp::data, smp::data_size);
    const auto answer = std::span(response).subspan(smp::data, smp::data_size);
    const bool is_set = mad::method(request) == UMAD_METHOD_SET;
    const bool succeeded = (mad::status(response) & ~smp::direction_bit) == 0;

    // An SM learns who is at the end of a route before it sets anything there.
    if (mad::attribute(request) == UMAD_SM_ATTR_NODE_INFO && succeeded) {
        by_route_.erase(route);
        if (mix_mtus)
            node_by_route_[route] = load<std::uint64_t>(answer, node_info::node_guid);
        if (answer[node_info::type] == IBV_NODE_CA) {
            const auto guid = load<std::uint64_t>(answer, node_info::port_guid);
            by_guid_[guid].guids[0] = guid;
            by_route_[route] = &by_guid_[guid];
        }
    }
    if (mad::attribute(request) == UMAD_SM_ATTR_PORT_INFO && node_by_route_.contains(route))
        lower_mtu(node_by_route_[route], request, answer);
    const auto found = by_route_.find(route);
    if (found == by_route_.end())
        return;
    Port& port = *found->second;
    const std::size_t block = mad::modifier(request) & 0xffff;

    switch (mad::attribute(request)) {
    case UMAD_SM_ATTR_PORT_INFO: {
        using namespace port_info;
        if (is_set && succeeded)
            port_info_set(port, asked);
        store(answer, capabilities,
              load<std::uint32_t>(answer, capabilities) | IBV_PORT_CLIENT_REG_SUP);
        answer[guid_capacity] = LAB_GIDS;
        answer[mtu_and_sm_sl] =
            static_cast<std::uint8_t>((answer[mtu_and_sm_sl] & 0xf0) | port.sm_sl);
        answer[reregister_and_timeout] = static_cast<std::uint8_t>(port.subnet_timeout);
        break;
    }
    case UMAD_SM_ATTR_PKEY_TABLE:
        if (is_set && succeeded && set_block(port.pkeys, block, asked))
            port.raise(IBV_EVENT_PKEY_CHANGE);
        break;
    case UMAD_SM_ATTR_GUID_INFO:
        if (is_set && set_block(port.guids, block, asked, 1))
            port.raise(IBV_EVENT_GID_CHANGE);
        store(response, mad::status_at, smp::direction_bit);
        for (std::size_t i = 0; i < 8 && block * 8 + i < port.guids.size(); ++i)
            store(answer, i * 8, port.guids[block * 8 + i]);
        break;
    default:
        break;
    }
}

} // namespace lab
