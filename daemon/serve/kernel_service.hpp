// SPDX-License-Identifier: MIT
// Answers the kernel's own path and address lookups, which come over RDMA netlink.
#pragma once

#include "event_loop.hpp"
#include "kernel_codec.hpp"
#include "netlink_socket.hpp"
#include "request_dispatcher.hpp"

namespace ibr {

// The daemon listens to the kernel for as long as this object exists.
//
// The kernel sends each lookup to every listener and takes the first reply, even a refusal. So
// while another resolver listens, such as NVIDIA's ibarr, we reply only with paths inside the
// subnet. When we are the only listener, we always reply, or the kernel would wait for two seconds.
class KernelService {
public:
    // drain_events() must give the core every port event and notice that has been raised so far.
    // Throws std::system_error, most often because the process lacks CAP_NET_ADMIN.
    KernelService(EventLoop& loop, RequestDispatcher& dispatcher,
                  std::function<void()> drain_events);
    KernelService(const KernelService&) = delete;
    KernelService& operator=(const KernelService&) = delete;
    // Refuses the unanswered requests, so that the kernel need not wait.
    ~KernelService();

private:
    void read_requests();
    void handle(const kernel::Request& asked);
    void refuse(kernel::Ticket ticket);
    bool has_other_listeners();
    bool leave_to_others();

    RequestDispatcher& dispatcher_;
    std::function<void()> drain_events_;
    NetlinkSocket socket_;
    Watch watch_;
    std::map<RequestId, kernel::Ticket> pending_;
    bool has_other_listeners_ = false;
    Time listeners_known_until_ = Time::min();
};

} // namespace ibr
