// SPDX-License-Identifier: MIT
// Requests to rtnetlink. The kernel answers each within the system call that sends it.
#pragma once

#include "netlink_socket.hpp"
#include "network_state.hpp"

namespace ibr {

class KernelRoutes final : public RoutingTable {
public:
    // Throws std::system_error.
    KernelRoutes();

    // The kernel takes no lock for this, so the loop may call it.
    route::Route look_up(int interface, const Address& destination) override;

    // These two wait for the kernel's RTNL lock, which a driver can hold for seconds. Only a
    // background thread may call them once the daemon serves.
    //
    // Returns nothing if the dump failed, or if a change interrupted it and it may lack entries.
    std::optional<std::vector<route::Message>> dump(route::Dump kind);
    // Makes the kernel confirm a neighbour now. Returns false without CAP_NET_ADMIN.
    bool probe(int interface, const Address& neighbour);

private:
    route::Route ask_for_route(const Bytes& request);
    std::vector<route::Message> ask(const Bytes& request);

    NetlinkSocket socket_;
    uint32_t sequence_ = 0;
};

// Dumps links, addresses and neighbours, on a socket of its own. Returns nothing if any of the
// three could not be read whole.
std::optional<NetworkState> dump_network();

} // namespace ibr
