// SPDX-License-Identifier: MIT
// libibresolve-preload.so: takes the place of librdmacm's rdma_getaddrinfo() in any program.
#include "addrinfo.hpp"

#include <cerrno>
#include <dlfcn.h>
#include <new>
#include <pthread.h>

namespace {

using ibr::client::AddrInfo;

struct Shim {
    ibr::client::Client client;
    AddrInfo addrinfo{client, AddrInfo::Program::unmodified};
};

// Never destroyed: other threads may be looking up while the program exits.
alignas(Shim) uint8_t storage[sizeof(Shim)];
Shim* handle = nullptr;
pthread_once_t once = PTHREAD_ONCE_INIT;
std::atomic<ibr::client::GetAddrInfo> stock{nullptr};

void open_handle()
{
    handle = new (storage) Shim;
    // A runtime folder that cannot be named leaves the client with no daemon, and us no route.
    handle->client.open(nullptr);
}

// dlvsym() takes the loader's lock, which a constructor that calls us holds, so it must stay out
// of pthread_once(). Threads that race here all store the same value.
ibr::client::GetAddrInfo start()
{
    pthread_once(&once, open_handle);
    const auto function = reinterpret_cast<ibr::client::GetAddrInfo>(
        dlvsym(RTLD_NEXT, "rdma_getaddrinfo", "RDMACM_1.0"));
    stock.store(function, std::memory_order_release);
    return function;
}

} // namespace

// Unversioned, so that it satisfies references to any version, librdmacm's own among them.
__attribute__((visibility("default"))) int rdma_getaddrinfo(const char* node, const char* service,
                                                            const rdma_addrinfo* hints,
                                                            rdma_addrinfo** res)
{
    ibr::client::GetAddrInfo function = stock.load(std::memory_order_acquire);
    if (!function)
        function = start();
    if (!function) {
        errno = ENOSYS;
        return -1;
    }
    return handle->addrinfo.get(function, node, service, hints, res);
}
