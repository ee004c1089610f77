// SPDX-License-Identifier: MIT
#include "port_scan.hpp"

#include "verbs_device.hpp"

#include <infiniband/umad.h>

#include <filesystem>
#include <fstream>

namespace ibr {
namespace {

PortInfo describe(const umad_ca_t& adapter, const umad_port_t& port)
{
    const Lid lid{static_cast<uint16_t>(port.base_lid)};
    const Lid sm_lid{static_cast<uint16_t>(port.sm_lid)};
    PortInfo info{
        .number = static_cast<uint8_t>(port.portnum),
        .device_port_count = static_cast<uint8_t>(adapter.numports),
        .device_guid = Guid{be64toh(adapter.node_guid)},
        .active = port.state >= IBV_PORT_ACTIVE && is_unicast(lid) && is_unicast(sm_lid),
        .lid = lid,
        .lmc = static_cast<uint8_t>(port.lmc & 7),
        .sm_lid = sm_lid,
        .sm_sl = static_cast<uint8_t>(port.sm_sl),
        .gids = {{be64toh(port.gid_prefix), Guid{be64toh(port.port_guid)}}},
        // libibumad reads "2.5 Gb/sec" as 2.
        .rate = rate_code(port.rate == 2 ? 2'500 : port.rate * 1'000),
    };
    for (const uint16_t pkey : std::span(port.pkeys, port.pkeys_size))
        info.pkeys.push_back({pkey});
    return info;
}

// libibumad fails, and prints a warning, on a port without P_Keys, such as iWARP's.
bool is_all_ethernet(const std::string& device)
{
    namespace fs = std::filesystem;
    bool has_port = false;
    std::error_code error;
    for (fs::directory_iterator port("/sys/class/infiniband/" + device + "/ports", error), end;
         port != end; port.increment(error)) {
        std::string layer;
        std::ifstream(port->path() / "link_layer") >> layer;
        if (layer != "Ethernet")
            return false;
        has_port = true;
    }
    return has_port && !error;
}

} // namespace

std::set<std::string> scan_devices()
{
    std::set<std::string> names;
    const Owned<umad_device_node, umad_free_ca_device_list> list(umad_get_ca_device_list());
    for (const umad_device_node* node = list.get(); node; node = node->next)
        names.insert(node->ca_name);
    return names;
}

std::optional<std::vector<PortInfo>> scan_ports(const std::string& device)
{
    std::vector<PortInfo> ports;
    if (is_all_ethernet(device))
        return ports;
    umad_ca_t adapter{};
    if (umad_get_ca(device.c_str(), &adapter) < 0)
        return std::nullopt;
    const Owned<umad_ca_t, umad_release_ca> release(&adapter);
    for (const umad_port_t* port : adapter.ports) {
        const std::string_view layer = port ? port->link_layer : "";
        if (layer != "InfiniBand" && layer != "IB")
            continue;
        ports.push_back(describe(adapter, *port));
        ports.back().device = device; // libibumad's own copy is cut to 19 characters
    }
    return ports;
}

} // namespace ibr
