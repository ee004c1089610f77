// SPDX-License-Identifier: MIT
// Takes the devices' names from libibumad, and their other details from RDMA netlink.
#include "devices.hpp"

#include "owned.hpp"

#include <infiniband/umad.h>
#include <linux/netlink.h>
#include <sys/socket.h>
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
    const int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_RDMA);
    if (netlink < 0)
        return devices;
    // The socket is connected to the kernel, so that other processes cannot send to it.
    const sockaddr_nl address{.nl_family = AF_NETLINK};
    const Bytes request = kernel::encode_device_dump();
    Bytes buffer(32'768);
    bool has_more =
        connect(netlink, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
        send(netlink, request.data(), request.size(), 0) > 0;
    while (has_more) {
        const ssize_t size = recv(netlink, buffer.data(), buffer.size(), 0);
        has_more = size > 0 && kernel::decode_devices(
                                   ByteView(buffer).first(static_cast<size_t>(size)), devices);
    }
    close(netlink);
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
