// SPDX-License-Identifier: MIT
// Searches the adapters and the interfaces, and keeps what it has read until the tool exits.
#include "local_ports.hpp"

#include "commands.hpp"
#include "devices.hpp"
#include "interfaces.hpp"
#include "ports.hpp"
#include "terminal.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace ibr::cli {
namespace {

const std::vector<node::Device>& local_devices()
{
    static const std::vector<node::Device> devices = [] {
        std::vector<node::Device> all = node::list_devices();
        std::erase_if(all, [](const node::Device& device) { return device.is_omni_path; });
        return all;
    }();
    return devices;
}

const std::vector<node::IpoibInterface>& local_interfaces()
{
    static const std::vector<node::IpoibInterface> interfaces = node::list_interfaces();
    return interfaces;
}

const node::AdapterReading& local_adapter(const std::string& device)
{
    static std::map<std::string, node::AdapterReading> readings;
    const auto [entry, is_new] = readings.try_emplace(device);
    if (is_new) {
        entry->second = node::read_adapter(device, nullptr);
        entry->second.verbs.reset();
    }
    return entry->second;
}

// Only a reading tells which ports an adapter has. But makers number the ports from the adapter's
// own GUID, so the search starts at the adapter whose GUID is nearest, and seldom reads a second.
template <typename Fits>
const PortInfo* find_local_port(Guid near, Fits fits)
{
    // Virtual functions that have not been given a GUID cannot be told apart.
    if (near == Guid{})
        return nullptr;
    static const std::map<std::string, Guid> guids = node::list_device_guids();
    std::multimap<uint64_t, std::string> by_distance;
    for (const node::Device& device : local_devices()) {
        const uint64_t guid = guids.contains(device.name) ? raw(guids.at(device.name)) : 0;
        by_distance.emplace(std::max(guid, raw(near)) - std::min(guid, raw(near)), device.name);
    }
    for (const auto& [distance, device] : by_distance)
        for (const PortInfo& port : local_adapter(device).ports)
            if (fits(port))
                return &port;
    return nullptr;
}

[[noreturn]] void reject_port(const std::string& problem)
{
    std::vector<std::string> names;
    for (const node::Device& device : local_devices())
        for (const PortInfo& port : local_adapter(device.name).ports)
            names.push_back(port.name());
    for (const node::IpoibInterface& interface : local_interfaces())
        names.push_back(interface.link.name);
    throw Failure(Exit::usage, "no_such_port",
                  problem + (names.empty() ? "; no InfiniBand port is visible here"
                                           : "; this node has " + join(names)));
}

ChosenPort choose_interface(const route::Link& link, Pkey pkey)
{
    if (pkey && pkey.partition() != link.pkey.partition())
        throw Failure(Exit::usage, "usage",
                      fmt::format("{} has P_Key {}, but --pkey is {}", link.name,
                                  to_string(link.pkey), to_string(pkey)));
    const PortInfo* port = find_local_port(
        link.port, [&](const PortInfo& other) { return other.find_gid(link.port).has_value(); });
    if (!port)
        reject_port("cannot find the port of " + link.name);
    // IPoIB's P_Key has the full member bit even on a limited member.
    return {port->name(), port->find_gid(link.port).value_or(Gid{}),
            pkey ? pkey : port->find_pkey(link.pkey).value_or(link.pkey)};
}

std::optional<std::string> interface_of(const Path& path, const std::string& chosen_port,
                                        const std::optional<Address>& source)
{
    const auto preference = [&](const node::IpoibInterface& interface) {
        const std::vector<Address>& addresses = interface.addresses;
        // A bond has the GUID of its active slave, but only the bond is given an address.
        return std::tuple(interface.link.name == chosen_port,
                          source && std::ranges::count(addresses, *source) > 0,
                          !std::ranges::all_of(addresses, &Address::is_link_local));
    };
    const node::IpoibInterface* best = nullptr;
    for (const node::IpoibInterface& interface : local_interfaces())
        if (interface.link.port == path.sgid.guid &&
            interface.link.pkey.partition() == path.pkey.partition() &&
            (!best || preference(interface) > preference(*best)))
            best = &interface;
    return best ? std::optional(printable(best->link.name)) : std::nullopt;
}

} // namespace

ChosenPort choose_port(const std::string& name, Pkey pkey)
{
    // udev may give a device and its interface one name. It then stands for the device, as it does
    // in the other commands.
    for (const node::Device& device : local_devices()) {
        if (name != device.name && !name.starts_with(device.name + ':'))
            continue;
        for (const PortInfo& port : local_adapter(device.name).ports) {
            if (port.name() != printable(name == device.name ? name + ":1" : name))
                continue;
            if (port.gid().guid == Guid{})
                reject_port(port.name() + " has no GUID");
            return {port.name(), port.gid(), pkey};
        }
    }
    for (const node::IpoibInterface& interface : local_interfaces())
        if (interface.link.name == name)
            return choose_interface(interface.link, pkey);
    reject_port(name + " is not an InfiniBand port or an IPoIB interface");
}

LocalEnd local_end_of(const Path& path, const std::string& chosen_port,
                      const std::optional<Address>& source)
{
    LocalEnd end{.interface = interface_of(path, chosen_port, source)};
    const PortInfo* port = find_local_port(path.sgid.guid, [&](const PortInfo& other) {
        return other.find_source(path.sgid).has_value();
    });
    if (!port)
        return end;
    end.device = printable(port->device);
    end.port_number = port->number;
    if (const auto pkey = port->find_pkey(path.pkey))
        end.pkey_index = std::ranges::find(port->pkeys, *pkey) - port->pkeys.begin();
    const Gid gid = port->find_source(path.sgid).value_or(Gid{});
    end.gid_index = gid == port->gid() ? 0 : local_adapter(port->device).alias_indexes.at(gid);
    return end;
}

EndpointDevice device_of_endpoint(Guid device_guid, unsigned port_number, Pkey pkey)
{
    const PortInfo* port = find_local_port(device_guid, [&](const PortInfo& other) {
        return other.device_guid == device_guid && other.number == port_number;
    });
    if (!port)
        return {};
    std::vector<std::string> names;
    for (const auto& [link, addresses] : local_interfaces())
        if (port->find_gid(link.port) && link.pkey.partition() == pkey.partition())
            names.push_back(printable(link.name));
    return {printable(port->device), names};
}

} // namespace ibr::cli
