// SPDX-License-Identifier: MIT
// Builds the endpoints from the ports, the settings, the IPoIB interfaces and the host name.
#include "addresses/endpoints.hpp"

#include "text.hpp"

namespace ibr {

Endpoints::Endpoints(const Ports& ports, const LocalNames& names)
{
    std::map<std::pair<std::string, uint8_t>, const Port*> by_name;
    for (const auto& [id, port] : ports)
        by_name.emplace(std::pair{port.info().device, port.info().number}, &port);
    for (const auto& [name, port] : by_name)
        add_port(*port);

    const auto first = [&](Pkey pkey, auto fits_port) {
        return std::find_if(endpoints_.begin(), endpoints_.end(), [&](const Endpoint& endpoint) {
            return (!pkey || pkey.partition() == endpoint.id.partition) &&
                   fits_port(ports.at(endpoint.id.port).info());
        });
    };
    for (const EndpointSetting& setting : names.settings) {
        const auto endpoint = first(setting.pkey, [&](const PortInfo& port) {
            return port.number == setting.port &&
                   (setting.device.empty() ||
                    lower_case(setting.device) == lower_case(port.device));
        });
        if (endpoint != endpoints_.end())
            for (const Address& address : setting.addresses)
                add_address(*endpoint, address, endpoint->gid);
    }
    for (const Interface& interface : names.interfaces) {
        const auto endpoint = first(interface.pkey, [&](const PortInfo& port) {
            return port.find_gid(interface.port).has_value();
        });
        if (endpoint == endpoints_.end())
            continue;
        endpoint->interfaces.push_back(interface.index);
        for (const Address& address : interface.addresses)
            add_address(*endpoint, address, {endpoint->gid.prefix, interface.port});
    }
    add_host_name(names.host_name);
}

void Endpoints::add_port(const Port& port)
{
    const PortInfo& info = port.info();
    for (const Pkey pkey : info.pkeys) {
        const EndpointId id{port.id(), pkey.partition()};
        if (!pkey || find(id))
            continue;
        endpoints_.push_back(
            {id, info.find_pkey(pkey.as_full_member()).value_or(pkey), info.gid(), info.active});
    }
}

void Endpoints::add_address(Endpoint& endpoint, const Address& address, Gid gid)
{
    std::vector<OwnAddress>& owners = own_[address];
    if (std::any_of(owners.begin(), owners.end(),
                    [&](const OwnAddress& own) { return own.endpoint == endpoint.id; }))
        return;
    owners.push_back({endpoint.id, gid});
    endpoint.addresses.push_back(address);
}

void Endpoints::add_host_name(const std::string& host_name)
{
    const auto writable = [&](const Endpoint* endpoint) -> Endpoint& {
        return endpoints_.at(static_cast<size_t>(endpoint - endpoints_.data()));
    };
    const Endpoint* first = choose(0, [](const Endpoint&) { return true; });
    if (!first)
        return;
    // An endpoint that the administrator has named answers to the host name too, but lists only
    // the names it was given, as it would under ibacm.
    const bool is_named = std::ranges::any_of(first->addresses, &Address::is_name);
    // Two limited members can reach each other only in a partition where one is a full member.
    const Endpoint* full = choose(0, [&](const Endpoint& other) {
        return !is_named && other.id.port == first->id.port && other.pkey.is_full_member();
    });
    for (const std::string& text : {host_name.substr(0, host_name.find('.')), host_name}) {
        const auto name = Address::name(text);
        if (!name || own_.contains(*name))
            continue;
        if (full)
            add_address(writable(full), *name, full->gid);
        add_address(writable(first), *name, first->gid);
        if (is_named)
            writable(first).addresses.pop_back();
    }
}

const Endpoint* Endpoints::find(EndpointId id) const
{
    return choose(0, [&](const Endpoint& endpoint) { return endpoint.id == id; });
}

const Endpoint* Endpoints::of_interface(int index) const
{
    return choose(0, [&](const Endpoint& endpoint) {
        return std::count(endpoint.interfaces.begin(), endpoint.interfaces.end(), index) > 0;
    });
}

std::span<const OwnAddress> Endpoints::owners(const Address& address) const
{
    const auto found = own_.find(address);
    return found == own_.end() ? std::span<const OwnAddress>{} : found->second;
}

} // namespace ibr
