// SPDX-License-Identifier: MIT
// Keeps the shared table's file backed by memory, and its lease running while it has answers.
#include "shared_table.hpp"

#include "files.hpp"
#include "log.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <utility>

namespace ibr {
namespace {

// How long clients go on trusting a daemon that has died or hangs.
constexpr std::chrono::seconds lease_time(4);
constexpr uint32_t slots_per_reservation = 1'024;

uint64_t namespace_inode(const char* path)
{
    struct stat status {};
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

table::Layout* map(int fd)
{
    void* start = mmap(nullptr, sizeof(table::Layout), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return start == MAP_FAILED ? nullptr : static_cast<table::Layout*>(start);
}

} // namespace

void SharedTable::Unmap::operator()(table::Layout* table) const
{
    table::Writer::retire(table->header);
    munmap(table, sizeof(*table));
}

SharedTable::SharedTable(EventLoop& loop, Resolver& resolver, std::string path)
    : resolver_(resolver), path_(std::move(path)), lease_(loop, [this] {
          // The lease says that the table reflects all that we know.
          apply_invalidations();
          renew_lease();
      })
{
    const Fd old(::open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (struct stat status{};
        fstat(old.get(), &status) == 0 && status.st_size == sizeof(table::Layout))
        table_.reset(map(old.get()));
    close();
}

void SharedTable::set_enabled(bool enabled)
{
    if (enabled == writer_.has_value())
        return;
    try {
        if (enabled)
            open();
        else
            close();
    } catch (const std::system_error& error) {
        close();
        log::warning("no shared table, so clients will use the socket: {}", error.what());
    }
}

void SharedTable::open()
{
    NewFile file(path_, 0644);
    check(ftruncate(file.fd(), sizeof(table::Layout)), "ftruncate");
    // Touching a hole in a full tmpfs raises SIGBUS, here or in a client.
    if (const int error = posix_fallocate(file.fd(), 0, offsetof(table::Layout, slots)))
        throw_errno("fallocate", error);
    table_.reset(map(file.fd()));
    if (!table_)
        throw_errno("mmap");
    writer_.emplace(*table_, namespace_inode("/proc/self/ns/net"),
                    namespace_inode("/proc/self/ns/time"));
    answers_.emplace(*writer_);
    reserved_slots_ = 0;
    file_ = file.commit();
}

void SharedTable::close()
{
    lease_.stop();
    answers_.reset();
    writer_.reset();
    table_.reset();
    file_.reset();
    unlink(path_.c_str());
}

void SharedTable::apply(const Invalidations& invalidations)
{
    if (!answers_)
        return;
    answers_->invalidate(invalidations);
    if (size() == 0)
        last_expiry_ = {};
}

bool SharedTable::reserve_next_slot()
{
    if (writer_->slots_used() < reserved_slots_ || reserved_slots_ == table::slot_count)
        return true;
    const auto start = offsetof(table::Layout, slots) + reserved_slots_ * sizeof(table::Slot);
    if (posix_fallocate(file_.get(), static_cast<off_t>(start),
                        slots_per_reservation * sizeof(table::Slot)) != 0)
        return false;
    reserved_slots_ += slots_per_reservation;
    return true;
}

void SharedTable::publish(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                          uint32_t path_notes)
{
    if (!answers_ || question.query_sa || outcome.stale || outcome.good_until <= resolver_.now() ||
        !reserve_next_slot())
        return;
    // A loopback path never expires, but the lease should not be renewed for ever on its account.
    const Time expiry = outcome.good_until == Time::max()
                            ? resolver_.now() + resolver_.policy().paths.max_age
                            : outcome.good_until;
    answers_->publish(question, caller, outcome, path_notes, resolver_.now(), expiry);
    last_expiry_ = std::max(last_expiry_, expiry);
    if (!lease_.is_set())
        renew_lease();
}

void SharedTable::renew_lease()
{
    if (!writer_ || last_expiry_ <= resolver_.now())
        return;
    writer_->renew_lease(table_time(resolver_.now() + lease_time));
    lease_.set_after(lease_time / 2);
}

} // namespace ibr
