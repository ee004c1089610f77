// SPDX-License-Identifier: MIT
// Reads ports with libibumad, and adds what libibverbs knows about them.
#include "ports.hpp"

#include "owned.hpp"
#include "text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace ibr::node {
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

// libibumad fails and prints a warning for a port without P_Keys, such as an iWARP port. So we look
// in sysfs first.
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

// libibverbs keeps the name that a device had when it was first listed. udev may have renamed the
// device since, so we read the name from sysfs.
std::string current_name(ibv_device& device)
{
    std::string name = ibv_get_device_name(&device);
    std::getline(std::ifstream(std::string(device.dev_path) + "/ibdev"), name);
    return name;
}

// If it may not open the device node, libibverbs waits five seconds for udev. So we try the node
// first.
bool is_forbidden(const std::string& node)
{
    const int file = open(node.c_str(), O_RDWR | O_CLOEXEC);
    if (file >= 0)
        close(file);
    return file < 0 && (errno == EACCES || errno == EPERM);
}

Verbs open_verbs(const std::string& name, std::string& error)
{
    const auto fail = [&](std::string_view what, int code = errno) {
        error = fmt::format("{}: {}", what, std::generic_category().message(code));
        return nullptr;
    };
    int count = 0;
    const Owned<ibv_device*, ibv_free_device_list> devices(ibv_get_device_list(&count));
    if (!devices)
        return fail("ibv_get_device_list");
    for (ibv_device* device : std::span(devices.get(), static_cast<size_t>(count))) {
        if (current_name(*device) != name)
            continue;
        if (const auto node = std::string("/dev/infiniband/") + device->dev_name;
            is_forbidden(node))
            return fail(node);
        ibv_context* context = ibv_open_device(device);
        return context ? Verbs(context, ibv_close_device) : fail("ibv_open_device");
    }
    return fail("libibverbs does not list it", ENODEV);
}

void add_verbs_attributes(AdapterReading& reading, PortInfo& port)
{
    ibv_context* verbs = reading.verbs.get();
    ibv_port_attr attributes{};
    if (ibv_query_port(verbs, port.number, &attributes) != 0)
        return;
    port.has_verbs = true;
    port.mtu = static_cast<uint8_t>(attributes.active_mtu);
    port.subnet_timeout = attributes.subnet_timeout;
    port.needs_grh = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
    for (int index = 1; index < attributes.gid_tbl_len; ++index) {
        ibv_gid raw_gid{};
        if (ibv_query_gid(verbs, port.number, index, &raw_gid) != 0)
            continue;
        if (const Gid alias = Gid::load(&raw_gid); alias.guid != Guid{}) {
            port.gids.push_back(alias);
            reading.alias_indexes.emplace(alias, index);
        }
    }
}

} // namespace

AdapterReading read_adapter(const std::string& device, Verbs verbs)
{
    using Reason = SkippedPort::Reason;
    if (is_all_ethernet(device))
        return {.is_readable = true, .skipped = {{printable(device), Reason::ethernet}}};

    // Verbs are opened before the ports are read, so that any later change raises an event.
    AdapterReading reading{.verbs = std::move(verbs)};
    if (!reading.verbs)
        reading.verbs = open_verbs(device, reading.verbs_error);

    umad_ca_t adapter{};
    if (const int result = umad_get_ca(device.c_str(), &adapter); result < 0)
        return {.skipped = {{printable(device), Reason::unreadable,
                             std::generic_category().message(-result)}}};
    const Owned<umad_ca_t, umad_release_ca> release(&adapter);
    reading.is_readable = true;
    reading.firmware = printable(adapter.fw_ver);
    for (const umad_port_t* port : adapter.ports) {
        if (!port)
            continue;
        PortInfo info = describe(adapter, *port);
        info.device = device; // libibumad's own copy is cut to 19 characters
        if (const std::string_view layer = port->link_layer;
            layer != "InfiniBand" && layer != "IB") {
            reading.skipped.push_back({info.name(), Reason::ethernet});
            continue;
        }
        if (reading.verbs)
            add_verbs_attributes(reading, info);
        reading.ports.push_back(std::move(info));
    }
    return reading;
}

std::map<std::string, Guid> list_device_guids()
{
    std::map<std::string, Guid> guids;
    int count = 0;
    if (const Owned<ibv_device*, ibv_free_device_list> devices{ibv_get_device_list(&count)})
        for (ibv_device* device : std::span(devices.get(), static_cast<size_t>(count)))
            guids.emplace(current_name(*device), Guid{be64toh(ibv_get_device_guid(device))});
    return guids;
}

} // namespace ibr::node
