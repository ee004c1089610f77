// SPDX-License-Identifier: MIT
// libibresolve-preload.so: takes the place of librdmacm's rdma_getaddrinfo() in any program. It
// has no constructor, so it does nothing until the program calls one of the functions below.
#include "addrinfo.hpp"
#include "loader.hpp"
#include "self_binding.hpp"

#include <pthread.h>
#include <rdma/rsocket.h>

#include <cerrno>
#include <new>

namespace {

using namespace ibr::client;

struct Shim {
    Client client;
    AddrInfo addrinfo{client, AddrInfo::Program::unmodified};
};

// Never destroyed: other threads may be looking up while the program exits.
AddrInfo& addrinfo()
{
    alignas(Shim) static uint8_t storage[sizeof(Shim)];
    static Shim* shim = nullptr;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        shim = new (storage) Shim;
        // This fails only if the runtime folder's path is unusable. Lookups then get no route.
        shim->client.open(nullptr);
    });
    return shim->addrinfo;
}

NextFunction next_resolve_route{"rdma_resolve_route"};
NextFunction next_rsocket{"rsocket"};

int fail_without_librdmacm()
{
    errno = ENOSYS;
    return -1;
}

} // namespace

// These are unversioned, so that they satisfy references to any version, librdmacm's own too.
#define EXPORT __attribute__((visibility("default")))

EXPORT int rdma_getaddrinfo(const char* node, const char* service, const rdma_addrinfo* hints,
                            rdma_addrinfo** res)
{
    const Librdmacm* stock = find_librdmacm(__builtin_return_address(0));
    if (!stock)
        return fail_without_librdmacm();
    const int result = addrinfo().get(*stock, node, service, hints, res);
    if (result == 0) // rdma_create_ep() may follow
        disconnect_if_self_bound(*stock);
    return result;
}

// We intercept these two only because they would make a self-bound librdmacm connect to the daemon.

EXPORT int rdma_resolve_route(rdma_cm_id* id, int timeout_ms)
{
    const void* caller = __builtin_return_address(0);
    const auto next = next_resolve_route.find<decltype(rdma_resolve_route)>(caller);
    if (!next)
        return fail_without_librdmacm();
    if (const Librdmacm* stock = find_librdmacm(caller))
        disconnect_if_self_bound(*stock);
    return next(id, timeout_ms);
}

EXPORT int rsocket(int domain, int type, int protocol)
{
    const void* caller = __builtin_return_address(0);
    const auto next = next_rsocket.find<decltype(rsocket)>(caller);
    if (!next)
        return fail_without_librdmacm();
    // librspreload sends every socket this way, and librdmacm refuses the other families at once.
    const bool uses_rdma = domain == AF_INET || domain == AF_INET6 || domain == AF_IB;
    if (const Librdmacm* stock = uses_rdma ? find_librdmacm(caller) : nullptr)
        disconnect_if_self_bound(*stock);
    return next(domain, type, protocol);
}
