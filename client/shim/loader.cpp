// SPDX-License-Identifier: MIT
// Looks up librdmacm's functions with the dynamic loader.
//
// dlopen() and dlsym() take the loader's lock, and a constructor that calls the shim already holds
// it. A lock of our own could therefore deadlock. Threads that race here store equal values.
#include "loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdlib>
#include <cstring>

namespace ibr::client {
namespace {

// dlvsym() passes over the shim's own functions, which have no version.
constexpr char version[] = "RDMACM_1.0";

void* open_library_at(const void* address, int flags = 0)
{
    Dl_info info{};
    return dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | flags)
                                  : nullptr;
}

// A library that was opened with RTLD_LOCAL sees a librdmacm that nobody else does.
void* find_among_dependencies(const void* caller, const char* name)
{
    void* library = open_library_at(caller);
    if (!library)
        return nullptr;
    void* function = dlvsym(library, name, version);
    dlclose(library);
    return function;
}

using FileName = char[PATH_MAX];

// A Python wheel gives its copy a name such as librdmacm-1a2b3c4d.so.1.
int copy_if_librdmacm(dl_phdr_info* library, size_t, void* file)
{
    const size_t size = std::strlen(library->dlpi_name) + 1;
    if (!std::strstr(library->dlpi_name, "/librdmacm") || size > sizeof(FileName))
        return 0;
    std::memcpy(file, library->dlpi_name, size);
    return 1;
}

// After a tail call we cannot tell who called. We then prefer any loaded copy to the system's.
void* find_by_file_name(const char* name)
{
    FileName file = "librdmacm.so.1";
    dl_iterate_phdr(copy_if_librdmacm, file);
    void* library = dlopen(file, RTLD_LAZY);
    return library ? dlvsym(library, name, version) : nullptr;
}

void* find_in_librdmacm(const void* caller, const char* name)
{
    void* function = dlvsym(RTLD_NEXT, name, version);
    if (!function)
        function = find_among_dependencies(caller, name);
    return function ? function : find_by_file_name(name);
}

// The program must not be able to unload what we keep pointers to.
void* pin_library_at(const void* address)
{
    return open_library_at(address, RTLD_NODELETE);
}

// Searches in the same order as a linked call, since another preloaded library may replace the
// function.
template <typename Function>
bool find_helper(void* library, const char* name, Function*& function)
{
    void* address = dlsym(RTLD_DEFAULT, name);
    function = reinterpret_cast<Function*>(address ? address : dlsym(library, name));
    return function != nullptr;
}

} // namespace

void* NextFunction::find_address(const void* caller)
{
    void* function = for_all_callers_.load(std::memory_order_acquire);
    if (function)
        return function;
    const DeferCancellation guard;
    // We accept any symbol version, so that a tracer that is preloaded after the shim is called.
    function = dlsym(RTLD_NEXT, name_);
    if (function && pin_library_at(function))
        for_all_callers_.store(function, std::memory_order_release);
    if (!function)
        function = find_in_librdmacm(caller, name_);
    dlerror(); // clears our errors, so that the program does not see them
    return function;
}

const Librdmacm* find_librdmacm(const void* caller)
{
    static std::atomic<const Librdmacm*> found{nullptr};
    const Librdmacm* known = found.load(std::memory_order_acquire);
    if (known) [[likely]]
        return known;

    const DeferCancellation guard;
    void* getaddrinfo = find_in_librdmacm(caller, "rdma_getaddrinfo");
    Librdmacm stock{reinterpret_cast<decltype(rdma_getaddrinfo)*>(getaddrinfo)};
    void* library = pin_library_at(getaddrinfo);
    const bool is_complete = library && find_helper(library, "rdma_create_id", stock.create_id) &&
                             find_helper(library, "rdma_bind_addr", stock.bind_addr) &&
                             find_helper(library, "rdma_destroy_id", stock.destroy_id);
    dlerror();
    auto* copy = static_cast<Librdmacm*>(is_complete ? std::malloc(sizeof(stock)) : nullptr);
    if (!copy)
        return nullptr;
    *copy = stock;
    if (found.compare_exchange_strong(known, copy))
        return copy;
    std::free(copy);
    return known;
}

} // namespace ibr::client
