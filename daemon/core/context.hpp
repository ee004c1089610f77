// SPDX-License-Identifier: MIT
// What the parts of the core share, and all that leaves it.
#pragma once

#include "log_level.hpp"
#include "peer_codec.hpp"
#include "stats.hpp"

#include <random>
#include <set>
#include <utility>

namespace ibr {

struct Reply {
    Request request;
    Outcome outcome;
};

struct SaSend {
    PortId port{};
    sa::Tid tid{};
    sa::Query query;
    Duration timeout{};
};

// Asks the kernel to find or confirm a neighbour.
struct Solicitation {
    int interface = 0;
    Address address;
};

struct PeerSend {
    EndpointId endpoint;
    std::optional<PeerSender> to; // nothing: to the group
    peer::Message message;
};

struct Event {
    LogLevel level = LogLevel::info;
    std::string port;
    std::string text;
};

// The core never calls out; it leaves its work here.
struct Outbox {
    std::vector<Reply> replies;
    std::vector<SaSend> sa_sends;
    std::vector<Solicitation> solicitations;
    std::vector<Address> name_lookups;
    std::vector<PeerSend> peer_sends;
    std::vector<Event> events;
    bool memberships_changed = false;

    [[nodiscard]] bool empty() const
    {
        return replies.empty() && sa_sends.empty() && solicitations.empty() &&
               name_lookups.empty() && peer_sends.empty() && events.empty() && !memberships_changed;
    }
};

struct Context {
    Policy policy;
    Time now;
    Duration wall_clock_lead{}; // of CLOCK_REALTIME, which the nodes of a cluster agree on
    std::mt19937_64 random;
    Outbox out;
    Stats stats;
    uint64_t revision = 1; // rises whenever an answer that was given may no longer hold
    std::vector<RequestId> woken;

    // From 0 up to 1. The standard's distributions differ between libraries, and seeds must replay.
    double draw() { return static_cast<double>(random() >> 11) * 0x1p-53; }

    // Between the two fractions of a duration, so that 10,000 nodes do not act in step.
    Duration jitter(Duration span, double low, double high)
    {
        return std::chrono::duration_cast<Duration>(span * (low + (high - low) * draw()));
    }

    // The next multiple of the period by the wall clock, for what nodes should do in step.
    [[nodiscard]] Time next_beat(Duration period) const
    {
        const Duration wall_clock = now.time_since_epoch() + wall_clock_lead;
        return now + (period - wall_clock % period) % period;
    }

    // When to try again after so many failures.
    Time back_off(Duration first_pause, unsigned failures, unsigned most_doublings)
    {
        return now + jitter(first_pause * (1 << std::min(failures, most_doublings)), 0.5, 1.5);
    }

    // When to renew what lasts this long, if it is still in use then.
    Time refresh_point(Time learned, Duration max_age)
    {
        return learned + jitter(max_age, 0.7, 0.9);
    }

    void wake(const std::set<RequestId>& waiters)
    {
        woken.insert(woken.end(), waiters.begin(), waiters.end());
    }
};

} // namespace ibr
