// SPDX-License-Identifier: MIT
// Detects a librdmacm that bypasses the shim, and makes its attempt to connect fail.
//
// librdmacm tries to connect once in the life of a process, and no setting prevents that. So we run
// the attempt in a child that shares our memory, as posix_spawn()'s does, but may open no file.
// Lowering the limit on files in this process would hit the program's other threads too.
#include "self_binding.hpp"

#include "entries.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace ibr::client {
namespace {

constexpr size_t child_stack_size = 256 << 10;
constexpr long close_range_call = 436; // older C libraries lack it

// Returns an entry of the library's dynamic section, or 0.
ElfW(Addr) dynamic_value(const link_map& library, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

// The loader has made these addresses absolute on most machines, but not on all.
template <typename Entry>
const Entry* dynamic_table(const link_map& library, ElfW(Sxword) tag)
{
    const ElfW(Addr) address = dynamic_value(library, tag);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const Entry*>(address < library.l_addr ? library.l_addr + address
                                                                   : address);
}

// The shim can intercept librdmacm's own call only if a relocation names the function.
bool is_self_bound(const Librdmacm& stock)
{
    Dl_info info{};
    link_map* library = nullptr;
    if (sizeof(void*) != sizeof(Elf64_Addr) ||
        !dladdr1(reinterpret_cast<void*>(stock.getaddrinfo), &info,
                 reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP))
        return false;
    const auto* symbols = dynamic_table<Elf64_Sym>(*library, DT_SYMTAB);
    const auto* names = dynamic_table<char>(*library, DT_STRTAB);
    const auto names_it = [&](ElfW(Sxword) table_tag, ElfW(Sxword) size_tag) {
        const auto* table = dynamic_table<Elf64_Rela>(*library, table_tag);
        for (size_t i = 0; i < dynamic_value(*library, size_tag) / sizeof(Elf64_Rela); ++i)
            if (std::strcmp(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name,
                            "rdma_getaddrinfo") == 0)
                return true;
        return false;
    };
    return !names_it(DT_JMPREL, DT_PLTRELSZ) && !names_it(DT_RELA, DT_RELASZ);
}

bool look_up_nothing(const Librdmacm& stock, int flags)
{
    const rdma_addrinfo hints{.ai_flags = flags};
    rdma_addrinfo* nothing = nullptr;
    if (stock.getaddrinfo(nullptr, nullptr, &hints, &nothing) != 0)
        return false;
    free_entry(nothing);
    return true;
}

int fail_to_connect(void* stock)
{
    // If librdmacm has connected already, it must not wait for an answer here.
    syscall(close_range_call, 0U, ~0U, 0U);
    const rlimit no_files{};
    if (setrlimit(RLIMIT_NOFILE, &no_files) == 0)
        look_up_nothing(*static_cast<const Librdmacm*>(stock), 0);
    return 0;
}

// The child runs no signal handler, sends no SIGCHLD, and is not seen by the program's wait().
void run_child(Librdmacm stock)
{
    void* stack = mmap(nullptr, child_stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t child = clone(fail_to_connect, static_cast<char*>(stack) + child_stack_size,
                              CLONE_VM | CLONE_VFORK, &stock);
    if (child > 0)
        waitpid(child, nullptr, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    munmap(stack, child_stack_size);
}

} // namespace

void disconnect_if_self_bound(const Librdmacm& stock)
{
    static std::atomic<bool> is_done{false};
    if (is_done.load(std::memory_order_acquire)) [[likely]]
        return;
    const DeferCancellation guard;
    const int error = errno;
    // A passive lookup opens the devices, which the child could not, and does not connect. Threads
    // that race here each make a child, and none goes on before the attempt is over.
    if (is_self_bound(stock) && look_up_nothing(stock, RAI_PASSIVE))
        run_child(stock);
    is_done.store(true, std::memory_order_release);
    errno = error;
}

} // namespace ibr::client
