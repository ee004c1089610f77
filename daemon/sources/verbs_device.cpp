// SPDX-License-Identifier: MIT
#include "verbs_device.hpp"

#include <fcntl.h>

namespace ibr {
namespace {

ibv_context* open_device(const std::string& name)
{
    int count = 0;
    const Owned<ibv_device*, ibv_free_device_list> devices(ibv_get_device_list(&count));
    if (!devices)
        throw_errno("ibv_get_device_list");
    for (ibv_device* device : std::span(devices.get(), static_cast<size_t>(count))) {
        if (name != ibv_get_device_name(device))
            continue;
        // Refused, libibverbs would wait five seconds for udev, and the loop with it.
        const std::string node = std::string("/dev/infiniband/") + device->dev_name;
        if (!Fd(open(node.c_str(), O_RDWR | O_CLOEXEC)) && (errno == EACCES || errno == EPERM))
            throw_errno(node);
        ibv_context* context = ibv_open_device(device);
        if (!context)
            throw_errno("ibv_open_device");
        return context;
    }
    throw_errno("libibverbs does not list it", ENODEV);
}

bool concerns_paths(ibv_event_type type)
{
    return type == IBV_EVENT_PORT_ACTIVE || type == IBV_EVENT_PORT_ERR ||
           type == IBV_EVENT_LID_CHANGE || type == IBV_EVENT_PKEY_CHANGE ||
           type == IBV_EVENT_SM_CHANGE || type == IBV_EVENT_CLIENT_REREGISTER ||
           type == IBV_EVENT_GID_CHANGE;
}

} // namespace

void set_nonblocking(int fd)
{
    check(fcntl(fd, F_SETFL, check(fcntl(fd, F_GETFL), "fcntl") | O_NONBLOCK), "fcntl");
}

VerbsDevice::VerbsDevice(EventLoop& loop, const std::string& name,
                         std::function<void(const Events&)> handler)
    : context_(open_device(name)),
      watch_(loop, context_->async_fd, [this, handler = std::move(handler)](uint32_t readiness) {
          Events events = take_events();
          events.device_lost |= (readiness & (EPOLLERR | EPOLLHUP)) != 0;
          handler(events);
      })
{
    set_nonblocking(context_->async_fd);
    watch_.go_first();
}

VerbsDevice::Events VerbsDevice::take_events()
{
    Events events;
    ibv_async_event event{};
    while (ibv_get_async_event(context_.get(), &event) == 0) {
        if (concerns_paths(event.event_type))
            events.ports.insert(static_cast<uint8_t>(event.element.port_num));
        else if (event.event_type == IBV_EVENT_DEVICE_FATAL)
            events.device_lost = true;
        ibv_ack_async_event(&event);
    }
    return events;
}

void VerbsDevice::complete(PortInfo& port) const
{
    ibv_port_attr attributes{};
    if (ibv_query_port(context_.get(), port.number, &attributes) != 0)
        return;
    port.has_verbs = true;
    port.device_guid = Guid{be64toh(ibv_get_device_guid(context_->device))};
    port.mtu = static_cast<uint8_t>(attributes.active_mtu);
    port.subnet_timeout = attributes.subnet_timeout;
    port.needs_grh = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
    for (int index = 1; index < attributes.gid_tbl_len; ++index) {
        ibv_gid raw_gid{};
        if (ibv_query_gid(context_.get(), port.number, index, &raw_gid) != 0)
            continue;
        if (const Gid alias = Gid::load(&raw_gid); alias.guid != Guid{})
            port.gids.push_back(alias);
    }
}

} // namespace ibr
