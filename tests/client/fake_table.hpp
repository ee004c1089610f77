// SPDX-License-Identifier: MIT
// A shared table, published as the daemon does it.
#pragma once

#include "clock.hpp"
#include "fake_daemon.hpp"
#include "table_writer.hpp"

#include <cstdio>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace fake {

inline constexpr uint64_t never = UINT64_MAX;

inline uint64_t now()
{
    return static_cast<uint64_t>(ibr::client::coarse_now().count());
}

// A lookup of 10.0.X.Y without a source.
inline ibr::table::Key key_for(uint16_t lid,
                               ibr::table::Audience audience = ibr::table::Audience::everyone)
{
    const uint32_t address = htobe32(0x0a00'0000 + lid);
    ibr::table::Key key{};
    key.assign({}, {ibr::acm::RecordType::ipv4, &address}, nullptr, audience);
    return key;
}

inline ibr::table::Answer answer_for(uint16_t lid)
{
    return {path_to(lid), 0x2b, ibr::acm::RecordType::ipv4, 0, {10, 0, 0, 1}};
}

class Table {
public:
    explicit Table(const Folder& folder)
        : path(folder / ibr::acm::table_file), layout(create(path + ".new")),
          writer(layout, inode_of("/proc/self/ns/net"), inode_of("/proc/self/ns/time"))
    {
        writer.renew_lease(never);
    }
    Table(const Table&) = delete;
    ~Table() { munmap(&layout, sizeof(layout)); }

    void publish() const { std::rename((path + ".new").c_str(), path.c_str()); }
    void put(uint16_t lid, uint64_t expiry = never)
    {
        writer.put(key_for(lid), answer_for(lid), expiry);
    }
    void retire() const { ibr::table::Writer::retire(layout.header); }

    std::string path;
    ibr::table::Layout& layout;
    ibr::table::Writer writer;

private:
    static uint64_t inode_of(const char* path)
    {
        struct stat status {};
        return stat(path, &status) == 0 ? status.st_ino : 0;
    }

    static ibr::table::Layout& create(const std::string& path)
    {
        constexpr size_t size = sizeof(ibr::table::Layout);
        const int file = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        void* memory = ftruncate(file, size) == 0
                           ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                           : MAP_FAILED;
        if (memory == MAP_FAILED)
            throw std::system_error(errno, std::generic_category(), path);
        close(file);
        return *static_cast<ibr::table::Layout*>(memory);
    }
};

} // namespace fake
