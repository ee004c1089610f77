// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

#include <rdma/rdma_cma.h>

namespace ibr::client {

using GetAddrInfo = decltype(&rdma_getaddrinfo);

// rdma_getaddrinfo() on top of a Client.
class AddrInfo {
public:
    explicit AddrInfo(Client& client);

    // `stock` is librdmacm's own function. It gets no active lookup that we understand, since it
    // would wait for the same daemon without a timeout.
    int get(GetAddrInfo stock, const char* node, const char* service, const rdma_addrinfo* hints,
            rdma_addrinfo** result);

private:
    enum class Order { by_hints, first, last, off };
    enum class Support { unknown, ip_only, af_ib };

    int start_librdmacm(GetAddrInfo stock);
    bool find_route(const Question& question, ibresolve_result& result);
    bool is_backing_off();
    [[nodiscard]] Order order_for(const rdma_addrinfo& entry, const rdma_addrinfo& hints) const;

    Client& client_;
    Order order_ = Order::by_hints;
    std::atomic<Support> support_{Support::unknown};
    std::atomic<Time::rep> next_probe_{0}; // zero unless the daemon seems hung
};

} // namespace ibr::client
