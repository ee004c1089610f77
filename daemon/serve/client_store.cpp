// SPDX-License-Identifier: MIT
// Sends librdmacm's connections to systemd, and reads and writes their busy marks.
#include "client_store.hpp"

#include "process.hpp"
#include "service_manager.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <utility>

namespace ibr {
namespace {

constexpr uint64_t marks_version = 1;
constexpr size_t max_marks = 1 << 17; // far more than systemd can store

struct stat status_of(int fd)
{
    struct stat status {};
    fstat(fd, &status);
    return status;
}

} // namespace

ClientStore::ClientStore(EventLoop& loop, const Fd& previous_marks)
    : retry_(loop, [this] { flush(); })
{
    // Release 0.1.0 left no marks, and stored only idle clients.
    if (previous_marks) {
        const auto size = status_of(previous_marks.get()).st_size;
        std::vector<uint64_t> words(static_cast<size_t>(size) / sizeof(uint64_t));
        knows_previous_marks_ =
            !words.empty() &&
            pread(previous_marks.get(), words.data(), words.size() * sizeof(uint64_t), 0) == size &&
            words.front() == marks_version;
        if (knows_previous_marks_)
            previously_busy_.insert(words.begin() + 1, words.end());
    }

    const size_t count = 1 + std::min(descriptor_limit(), max_marks);
    const size_t size = count * sizeof(uint64_t);
    const Fd file(check(memfd_create("busy-marks", MFD_CLOEXEC), "memfd_create"));
    check(ftruncate(file.get(), static_cast<off_t>(size)), "ftruncate");
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (start == MAP_FAILED)
        throw_errno("mmap");
    words_ = {static_cast<uint64_t*>(start), count};
    words_.front() = marks_version;
    ServiceManager::store(ServiceManager::Stored::busy_marks, file.get());
}

ClientStore::~ClientStore()
{
    munmap(words_.data(), words_.size_bytes());
}

bool ClientStore::was_busy(int socket) const
{
    return !knows_previous_marks_ || previously_busy_.contains(status_of(socket).st_ino);
}

BusyMark ClientStore::add(int socket)
{
    const size_t index = 1 + static_cast<size_t>(socket);
    if (index >= words_.size())
        return {};
    unsent_.push_back(socket);
    words_[index] = 0;
    return {words_[index], status_of(socket).st_ino};
}

void ClientStore::flush()
{
    while (!unsent_.empty() && ServiceManager::has_room()) {
        const size_t count = std::min(unsent_.size(), ServiceManager::descriptors_per_message);
        ServiceManager::store(ServiceManager::Stored::librdmacm_client,
                              std::span(unsent_).last(count));
        unsent_.resize(unsent_.size() - count);
    }
    if (!unsent_.empty())
        retry_.set_after(ServiceManager::retry_interval);
}

void ClientStore::hand_over()
{
    ServiceManager::store(ServiceManager::Stored::librdmacm_client, std::exchange(unsent_, {}));
}

void ClientStore::hang_up(int socket)
{
    std::erase(unsent_, socket);
    shutdown(socket, SHUT_RDWR);
}

} // namespace ibr
