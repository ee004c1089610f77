// SPDX-License-Identifier: MIT
#include "devices.hpp"

#include "owned.hpp"

#include <infiniband/umad.h>
#include <libmnl/libmnl.h>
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
    const Owned<mnl_socket, mnl_socket_close> socket(
        mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC | SOCK_NONBLOCK));
    const Bytes request = kernel::encode_device_dump();
    if (!socket || mnl_socket_sendto(socket.get(), request.data(), request.size()) < 0)
        return devices;
    Bytes buffer(32'768);
    for (ssize_t size = 0;
         (size = mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size())) > 0;)
        if (!kernel::decode_devices(ByteView(buffer).first(static_cast<size_t>(size)), devices))
            break;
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
