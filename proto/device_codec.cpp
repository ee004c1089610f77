// SPDX-License-Identifier: MIT
// Encodes the request for the kernel's RDMA devices, and decodes the replies.
#include "device_codec.hpp"

#include "netlink.hpp"

#include <rdma/rdma_netlink.h>

#include <algorithm>

namespace ibr::kernel {
namespace {

constexpr uint16_t get_devices = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET);
// RDMA_NLDEV_ATTR_DEV_PROTOCOL, which the headers of Linux before 5.1 lack.
constexpr uint16_t protocol_attribute = 67;

std::string text_of(ByteView value)
{
    return {value.begin(), std::find(value.begin(), value.end(), 0)};
}

} // namespace

Bytes encode_device_dump()
{
    return netlink::Builder(get_devices, NLM_F_REQUEST | NLM_F_DUMP, 1).bytes();
}

bool decode_devices(ByteView datagram, std::vector<Device>& devices)
{
    bool has_more = true;
    netlink::for_each_message(datagram, [&](const nlmsghdr& message) {
        if (message.nlmsg_type == NLMSG_DONE || message.nlmsg_type == NLMSG_ERROR)
            has_more = false;
        if (message.nlmsg_type != get_devices)
            return;
        Device& device = devices.emplace_back();
        netlink::for_each_attribute<netlink::NoHeader>(message, [&](uint16_t type, ByteView value) {
            if (type == RDMA_NLDEV_ATTR_DEV_NAME)
                device.name = text_of(value);
            else if (type == RDMA_NLDEV_ATTR_DEV_INDEX && value.size() == sizeof(uint32_t))
                device.index = read_wire<uint32_t>(value);
            else if (type == protocol_attribute)
                device.is_omni_path = text_of(value) == "opa";
        });
    });
    return has_more;
}

} // namespace ibr::kernel
