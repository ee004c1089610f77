// SPDX-License-Identifier: MIT
// rdma_getaddrinfo() on top of a Client, for the shim and for ibresolve_getaddrinfo().
#pragma once

#include "client.hpp"

#include <rdma/rdma_cma.h>

namespace ibr::client {

// Pointers to librdmacm's own functions. The shim finds them at run time, and does not link them.
struct Librdmacm {
    decltype(rdma_getaddrinfo)* getaddrinfo = nullptr;
    decltype(rdma_create_id)* create_id = nullptr;
    decltype(rdma_bind_addr)* bind_addr = nullptr;
    decltype(rdma_destroy_id)* destroy_id = nullptr;
};

class AddrInfo {
public:
    // A program that calls ibresolve_getaddrinfo() expects AF_IB entries. One under the shim may
    // never have seen any.
    enum class Program { expects_af_ib, unmodified };

    explicit AddrInfo(Client& client, Program program = Program::expects_af_ib);

    // Only passive lookups and unknown flags are passed to librdmacm. Given any other lookup, it
    // would wait for the same daemon without a timeout.
    int get(const Librdmacm& stock, const char* node, const char* service,
            const rdma_addrinfo* hints, rdma_addrinfo** result);

private:
    // Where the AF_IB entry goes in a result.
    enum class Order { automatic, first, last, off };
    // Which address families the kernel's rdma_cm takes.
    enum class Support { unknown, ip_only, af_ib };

    int start_librdmacm(const Librdmacm& stock);
    bool find_route(const PathQuery& query, ibresolve_result& result);
    bool find_cached_route(PathQuery query, ibresolve_result& result);
    bool is_backing_off();
    [[nodiscard]] Order order_for(const rdma_addrinfo& entry, const rdma_addrinfo& hints,
                                  uint32_t notes) const;

    Client& client_;
    Program program_;
    Order order_ = Order::automatic;
    std::atomic<Support> support_{Support::unknown};
    std::atomic<Time::rep> next_probe_{0}; // zero unless the daemon seems hung
    std::atomic<Time::rep> next_cache_request_{0};
};

} // namespace ibr::client
