// SPDX-License-Identifier: MIT
// Checks that the shared table's file can be trusted, and maps it.
#include "table_reader.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ibr::client {
namespace {

constexpr size_t table_size = sizeof(table::Layout);
constexpr std::chrono::milliseconds look_interval{20};

uint64_t inode_of(const char* path)
{
    struct stat status {};
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

// Whoever can write the file can misdirect our traffic, or kill us by truncating it.
bool is_trusted(const struct stat& file)
{
    return S_ISREG(file.st_mode) && (file.st_uid == 0 || file.st_uid == geteuid()) &&
           (file.st_mode & (S_IWGRP | S_IWOTH)) == 0 && file.st_size == table_size;
}

// Addresses mean something else in another network namespace, and times in another time namespace.
bool matches_our_format_and_namespaces(const table::Header& header)
{
    return header.magic == table::magic && header.version == table::version &&
           header.net_namespace == inode_of("/proc/thread-self/ns/net") &&
           header.time_namespace == inode_of("/proc/thread-self/ns/time");
}

} // namespace

TableReader::~TableReader()
{
    if (table_ && !lost_)
        munmap(table_, table_size);
}

bool TableReader::is_live() const
{
    return is_mapped() &&
           table::load(table_->header.lease) > static_cast<uint64_t>(coarse_now().count());
}

bool TableReader::refresh(const DaemonAddress& address)
{
    const Time time = coarse_now();
    if (is_live() || time.count() < next_look_.load(std::memory_order_relaxed) ||
        refreshing_.exchange(true, std::memory_order_acquire))
        return false;
    next_look_.store((time + look_interval).count(), std::memory_order_relaxed);
    const int file = lost_ ? -1 : address.open_file(acm::table_file);
    const bool adopted = file >= 0 && adopt(file);
    if (file >= 0)
        close(file);
    refreshing_.store(false, std::memory_order_release);
    return adopted;
}

bool TableReader::adopt(int file)
{
    // Our mapping keeps the old inode in use, so a new file cannot have its number.
    struct stat status {};
    table::Header header{};
    if (fstat(file, &status) != 0 || (status.st_dev == device_ && status.st_ino == inode_) ||
        !is_trusted(status) || pread(file, &header, sizeof(header), 0) != sizeof(header) ||
        !matches_our_format_and_namespaces(header))
        return false;
    void* mapping = mmap(nullptr, table_size, PROT_READ, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED)
        return false;
    // A core dump would read every hole of the sparse file into memory.
    madvise(mapping, table_size, MADV_DONTDUMP);
    if (!install(mapping))
        return false;
    device_ = status.st_dev;
    inode_ = status.st_ino;
    return true;
}

// mmap(MAP_FIXED) would be shorter, but it may fail after it has unmapped the old file. So the
// caller maps the new file elsewhere first. A limit or the file system can refuse only that step.
bool TableReader::install(void* mapping)
{
    if (!table_) {
        table_ = static_cast<table::Layout*>(mapping);
    } else {
        ++epoch_;
        if (mremap(mapping, table_size, table_size, MREMAP_MAYMOVE | MREMAP_FIXED, table_) ==
            MAP_FAILED) {
            munmap(mapping, table_size);
            lost_ = true; // the addresses may no longer be ours: never touch them again
            return false;
        }
    }
    ++epoch_;
    return true;
}

} // namespace ibr::client
