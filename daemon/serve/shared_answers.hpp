// SPDX-License-Identifier: MIT
// What the shared table holds: it copies answers in, and drops those that an invalidation names.
#pragma once

#include "acm_codec.hpp"
#include "invalidations.hpp"
#include "slot_index.hpp"
#include "table_writer.hpp"

namespace ibr {

// This works on any memory and has no clock, so the simulation runs the same code as the daemon.
class SharedAnswers {
public:
    explicit SharedAnswers(table::Writer& writer) : writer_(writer) {}

    // Stores the successful outcome of a request until the expiry.
    void publish(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                 uint32_t path_notes, Time expiry);
    void invalidate(const Invalidations& invalidations);

private:
    void drop_local_ports(const std::set<PortId>& ports);

    table::Writer& writer_;
    SlotIndex by_remote_port_;
    SlotIndex by_destination_; // the name or IP address that was asked for
    SlotIndex by_ip_of_name_;
};

// Times in the shared table are nanoseconds of CLOCK_MONOTONIC.
inline uint64_t table_time(Time time)
{
    return static_cast<uint64_t>(Duration(time.time_since_epoch()).count());
}

} // namespace ibr
