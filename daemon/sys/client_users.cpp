// SPDX-License-Identifier: MIT
// Finds a client's user by SO_PEERCRED, or for TCP by the kernel's socket diagnostics.
#include "client_users.hpp"

#include "listener.hpp"
#include "netlink.hpp"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

namespace ibr {
namespace {

// Asks for the TCP sockets in an empty set of states. That lists nothing, and succeeds only if the
// kernel has tcp_diag.
bool has_tcp_diag(NetlinkSocket& diagnostics)
{
    const inet_diag_req_v2 request{.sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP};
    diagnostics.send(netlink::Builder(SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0)
                         .header(request)
                         .bytes());
    bool succeeded = false;
    netlink::for_each_message(diagnostics.receive(), [&](const nlmsghdr& reply) {
        succeeded = reply.nlmsg_type == NLMSG_DONE && netlink::family_header<int>(reply) == 0;
    });
    return succeeded;
}

} // namespace

// If tcp_diag is missing, the kernel runs modprobe for every request that needs it. We test for it
// once here, so that no client waits for modprobe.
ClientUsers::ClientUsers()
{
    try {
        if (!has_tcp_diag(diagnostics_.emplace(NETLINK_SOCK_DIAG, 0)))
            diagnostics_.reset();
    } catch (const std::system_error&) {
        diagnostics_.reset();
    }
}

ClientIdentity ClientUsers::find(int socket)
{
    if (const auto peer = peer_credentials(socket))
        return {.user = peer->uid, .pid = peer->pid};
    const auto ours = tcp_name(socket);
    const auto theirs = tcp_peer_name(socket);
    if (!diagnostics_ || !ours || !theirs)
        return {};

    inet_diag_req_v2 request{
        .sdiag_family = static_cast<uint8_t>(theirs->address.family()),
        .sdiag_protocol = IPPROTO_TCP,
        .id = {.idiag_sport = htons(theirs->port),
               .idiag_dport = htons(ours->port),
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    std::memcpy(request.id.idiag_src, theirs->address.bytes().data(),
                theirs->address.bytes().size());
    std::memcpy(request.id.idiag_dst, ours->address.bytes().data(), ours->address.bytes().size());
    if (!diagnostics_->send(
            netlink::Builder(SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0).header(request).bytes()))
        return {};

    ClientIdentity client;
    netlink::for_each_message(diagnostics_->receive(), [&](const nlmsghdr& reply) {
        const auto found = netlink::family_header<inet_diag_msg>(reply);
        // A socket that its process has closed has no inode, and seems to be root's. For a client
        // on another machine, the kernel may find a listener that has the same port.
        if (reply.nlmsg_type == SOCK_DIAG_BY_FAMILY && found && found->idiag_inode != 0 &&
            found->idiag_state != TCP_LISTEN)
            client = {.user = found->idiag_uid, .socket_inode = found->idiag_inode};
    });
    return client;
}

} // namespace ibr
