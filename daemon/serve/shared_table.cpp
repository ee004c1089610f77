// SPDX-License-Identifier: MIT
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

uint64_t nanoseconds(Time time)
{
    return static_cast<uint64_t>(Duration(time.time_since_epoch()).count());
}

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

table::End end_of(const std::optional<Address>& address)
{
    return address ? table::End{address->type(), address->bytes().c_str()} : table::End{};
}

bool make_answer_key(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                     table::Key& key)
{
    using table::Audience;
    const table::End source = end_of(question.source);
    const table::End destination = end_of(question.destination);
    const ibv_path_record* hint = question.hint ? &question.hint->path : nullptr;
    const bool is_exact = outcome.omission == Cause::none;
    if (!stands_in_for_kernel(caller))
        return key.assign(source, destination, hint, is_exact ? Audience::everyone : Audience::acm);
    return is_exact ? key.assign_any_service(source, destination, hint)
                    : key.assign(source, destination, hint, Audience::rdma_cm);
}

} // namespace

void SharedTable::Unmap::operator()(table::Layout* table) const
{
    table::Writer::retire(table->header);
    munmap(table, sizeof(*table));
}

SharedTable::SharedTable(EventLoop& loop, const Resolver& resolver, std::string path)
    : resolver_(resolver), path_(std::move(path)), lease_(loop, [this] { renew_lease(); })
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
    reserved_slots_ = 0;
    file_ = file.commit();
}

void SharedTable::close()
{
    lease_.stop();
    writer_.reset();
    table_.reset();
    file_.reset();
    unlink(path_.c_str());
}

void SharedTable::sync()
{
    if (std::exchange(revision_, resolver_.revision()) != resolver_.revision() && writer_) {
        writer_->clear();
        last_expiry_ = {};
    }
}

bool SharedTable::reserve_next_slot()
{
    if (size() < reserved_slots_ || reserved_slots_ == table::slot_count)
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
    sync();
    if (!writer_ || question.query_sa || outcome.stale || outcome.revision != revision_ ||
        outcome.good_until <= resolver_.now())
        return;

    table::Key key{};
    table::Answer answer{.path = outcome.path.to_wire(),
                         .path_flags = outcome.path.usage_flags() | path_notes};
    const Endpoints& endpoints = resolver_.endpoints();
    answer.endpoint =
        static_cast<uint16_t>(endpoints.find(outcome.endpoint.value()) - endpoints.all().data());
    // The table has no room for a chosen source that is a name; it tells a client nothing new.
    if (const auto& source = outcome.chosen_source; source && !source->is_name()) {
        answer.source_type = source->type();
        std::copy(source->bytes().begin(), source->bytes().end(), answer.source);
    }
    if (!make_answer_key(question, caller, outcome, key) || !reserve_next_slot())
        return;

    // A loopback path never expires, but the lease should not be renewed for ever on its account.
    const Time expiry = outcome.good_until == Time::max()
                            ? resolver_.now() + resolver_.policy().paths.max_age
                            : outcome.good_until;
    writer_->put(key, answer, nanoseconds(expiry));
    last_expiry_ = std::max(last_expiry_, expiry);
    if (!lease_.is_set())
        renew_lease();
}

bool SharedTable::find(const table::Key& key, table::Answer& answer)
{
    sync();
    return writer_ && table::find(*table_, key, nanoseconds(resolver_.now()), answer);
}

void SharedTable::renew_lease()
{
    // The lease says that the table reflects all that we know.
    sync();
    if (!writer_ || last_expiry_ <= resolver_.now())
        return;
    writer_->renew_lease(nanoseconds(resolver_.now() + lease_time));
    lease_.set_after(lease_time / 2);
}

} // namespace ibr
