// SPDX-License-Identifier: MIT
// Reads an adapter's asynchronous events, and keeps those that can change a path.
#include "verbs_device.hpp"

#include <fcntl.h>

namespace ibr {
namespace {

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

VerbsDevice::VerbsDevice(EventLoop& loop, node::Verbs context,
                         std::function<void(const Events&)> handler)
    : context_(std::move(context)),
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

} // namespace ibr
