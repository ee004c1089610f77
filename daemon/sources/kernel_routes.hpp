// SPDX-License-Identifier: MIT
#pragma once

#include "local_node.hpp"
#include "netlink_socket.hpp"
#include "route_codec.hpp"

#include <map>

namespace ibr {

// Requests to rtnetlink. The kernel answers within the system call, so none of them waits.
class KernelRoutes final : public Routes {
public:
    KernelRoutes();

    std::optional<Address> source_for(const Address& destination) override;
    bool is_on_link(int interface, const Address& destination) override;
    // Call when a route, a rule, an address or a link has changed.
    void forget() { cache_.clear(); }

    // Nothing if the table changed meanwhile.
    std::optional<std::vector<route::Message>> dump(route::Dump table);
    // False without CAP_NET_ADMIN.
    bool probe(int interface, const Address& neighbour);

private:
    const route::Route& look_up(int interface, const Address& destination);
    std::vector<route::Message> ask(const Bytes& request);

    NetlinkSocket socket_;
    uint32_t sequence_ = 0;
    std::map<std::pair<int, Address>, route::Route> cache_;
};

} // namespace ibr
