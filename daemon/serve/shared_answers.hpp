// SPDX-License-Identifier: MIT
// What the shared table holds: it copies answers in and out, and drops those that are invalidated.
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
                 uint32_t path_notes, Time now, Time expiry);
    // Fills an empty outcome with what the core gave for the same question. Returns false if the
    // table does not hold all of that.
    bool find(const acm::Resolve& question, Caller caller, Time now, Outcome& outcome) const;
    void invalidate(const Invalidations& invalidations);

private:
    uint16_t number_of(EndpointId endpoint);
    void drop_local_ports(const std::set<PortId>& ports);

    table::Writer& writer_;
    std::vector<EndpointId> endpoints_; // by Answer::endpoint
    // For each slot, how old its path will be when the slot expires, in seconds.
    std::vector<float> age_at_expiry_;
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
