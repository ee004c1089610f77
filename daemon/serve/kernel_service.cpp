// SPDX-License-Identifier: MIT
// Turns the kernel's netlink requests into the core's requests, and sends the replies.
#include "kernel_service.hpp"

#include "kernel_listeners.hpp"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

namespace ibr {
namespace {

constexpr size_t max_kernel_requests = 16'384;
constexpr int datagrams_per_turn = 256;
// Counting the listeners takes as long as a few dozen answers, so a count is reused for this long.
constexpr std::chrono::milliseconds listener_count_age(100);

std::optional<Request> translate(const kernel::Request& asked, const Resolver& resolver)
{
    Request request{.caller = Caller::kernel, .owner = Owner::kernel, .timeout = kernel_timeout};
    if (const auto* path = std::get_if<kernel::ResolvePath>(&asked.body)) {
        request.hint = path->query;
        request.port = resolver.find_port(path->device, path->port);
        return request.port ? std::optional{request} : std::nullopt;
    }
    if (const auto* ip = std::get_if<kernel::ResolveIp>(&asked.body); ip && ip->interface != 0) {
        request.destination = ip->address;
        request.interface = ip->interface;
        request.gid_only = true;
        return request;
    }
    return std::nullopt;
}

} // namespace

// We insist on CAP_NET_ADMIN. Newer kernels let a process listen without it, but not reply, and the
// kernel would then wait in vain for each reply.
KernelService::KernelService(EventLoop& loop, RequestDispatcher& dispatcher,
                             std::function<void()> drain_events)
    : dispatcher_(dispatcher), drain_events_(std::move(drain_events)),
      socket_(NETLINK_RDMA, 1U << (RDMA_NL_GROUP_LS - 1), NetlinkSocket::Needs::cap_net_admin),
      watch_(loop, socket_.fd(), [this](uint32_t) { read_requests(); })
{
}

KernelService::~KernelService()
{
    read_requests();
    for (const auto& [id, ticket] : pending_) {
        dispatcher_.cancel(id);
        refuse(ticket);
    }
}

void KernelService::read_requests()
{
    std::vector<kernel::Request> requests;
    ByteView datagram;
    for (int i = 0; i < datagrams_per_turn && !(datagram = socket_.receive()).empty(); ++i)
        for (kernel::Request& request : kernel::decode(datagram))
            requests.push_back(std::move(request));
    if (requests.empty())
        return;

    // IPoIB asks once after a port event, and keeps the answer, so that answer must not predate the
    // event. Reading the events after the requests catches every event that was raised before any
    // of these requests.
    drain_events_();
    for (const kernel::Request& request : requests)
        handle(request);
}

bool KernelService::has_other_listeners()
{
    if (const Time now = dispatcher_.resolver().now(); now >= listeners_known_until_) {
        has_other_listeners_ = node::list_kernel_listeners().size() > 1;
        listeners_known_until_ = now + listener_count_age;
    }
    return has_other_listeners_;
}

// Counts a request as left to another resolver. Returns false if no other resolver listens.
bool KernelService::leave_to_others()
{
    if (!has_other_listeners())
        return false;
    ++dispatcher_.kernel_counts().left_to_others;
    return true;
}

void KernelService::refuse(kernel::Ticket ticket)
{
    if (leave_to_others())
        return;
    ++dispatcher_.kernel_counts().refused;
    socket_.send(kernel::encode_refusal(ticket));
}

void KernelService::handle(const kernel::Request& asked)
{
    const kernel::Ticket ticket = asked.ticket;
    const auto request = translate(asked, dispatcher_.resolver());
    if (!request || pending_.size() >= max_kernel_requests) {
        refuse(ticket);
        return;
    }
    // The kernel asks for a GID only if the address is behind a gateway.
    if ((request->gid_only || request->hint.is_routed()) && leave_to_others())
        return;

    // IPoIB always names a traffic class, and mostly it is 0. Such a request shares the cache entry
    // of a query that names no class. That entry is right for it only if the SA chose class 0.
    const auto* path = std::get_if<kernel::ResolvePath>(&asked.body);
    const bool needs_class_0 = path && path->has_traffic_class && path->query.traffic_class == 0;

    const auto later =
        dispatcher_.submit(*request, [=, this](const Request& done, const Outcome& outcome) {
            if (outcome.id)
                pending_.erase(*outcome.id);
            if (!outcome || (needs_class_0 && outcome.path.traffic_class != 0)) {
                refuse(ticket);
                return;
            }
            if (outcome.path.is_routed() && leave_to_others())
                return;
            ++dispatcher_.kernel_counts().answered;
            socket_.send(done.gid_only ? kernel::encode_gid(ticket, outcome.path.dgid)
                                       : kernel::encode_path(ticket, outcome.path));
            // Another resolver may ask the SA about every request, as ibarr does.
            if (!done.gid_only && !has_other_listeners())
                dispatcher_.count_answer(ClientKind::kernel, outcome.path);
        });
    if (later)
        pending_.emplace(*later, ticket);
}

} // namespace ibr
