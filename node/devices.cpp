// SPDX-License-Identifier: MIT
// Takes the devices' names from libibumad, and their other details from RDMA netlink.
#include "devices.hpp"

#include "netlink_dump.hpp"
#include "owned.hpp"

#include <infiniband/umad.h>
#include <linux/netlink.h>
#include <unistd.h>

#include <algorithm>

namespace ibr::node {
namespace {

std::vector<Device> ask_kernel()
{
    std::vector<Device> devices;
    // Opening the socket would make a kernel without the RDMA stack load it.
    if (access("/sys/module/ib_core", F_OK) != 0)
        return devices;
    dump(NETLINK_RDMA, kernel::encode_device_dump(),
         [&](ByteView datagram) { return kernel::decode_devices(datagram, devices); });
    return devices;
}

} // namespace

std::vector<Device> list_devices()
{
    const Owned<umad_device_node, umad_free_ca_device_list> list(umad_get_ca_device_list());
    const std::vector<Device> described = ask_kernel();
    std::vector<Device> devices;
    for (const umad_device_node* node = list.get(); node; node = node->next) {
        const auto found = std::ranges::find(described, node->ca_name, &Device::name);
        devices.push_back(found != described.end() ? *found : Device{node->ca_name});
    }
    std::ranges::sort(devices, {}, &Device::name);
    return devices;
}

bool is_same_device(const Device& one, const Device& other)
{
    return one.name == other.name && one.is_omni_path == other.is_omni_path &&
           (!one.index || !other.index || one.index == other.index);
}

} // namespace ibr::node
