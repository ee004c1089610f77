// SPDX-License-Identifier: MIT
// Everything that the core wants done. The daemon empties the outbox after each step.
#pragma once

#include "invalidations.hpp"
#include "log_level.hpp"
#include "peer_codec.hpp"
#include "sa_codec.hpp"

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

// A datagram of ibacm's multicast protocol.
struct PeerSend {
    EndpointId endpoint;
    std::optional<PeerSender> to; // empty for the multicast group
    peer::Message message;
};

// A line for the log and for `resolve-cli monitor`. Nothing else may depend on one.
struct Event {
    LogLevel level = LogLevel::info;
    std::string port;
    std::string text;
};

struct Outbox {
    Invalidations invalidations; // take these first, with Resolver::take_invalidations()
    std::vector<Reply> replies;
    std::vector<SaSend> sa_sends;
    std::vector<Solicitation> solicitations;
    std::vector<Address> name_lookups;
    std::vector<PeerSend> peer_sends;
    std::vector<Event> events;
    bool memberships_changed = false; // see Resolver::memberships()
    bool ports_changed = false;       // a port came, went or changed, or its SA went down or up

    [[nodiscard]] bool empty() const
    {
        return invalidations.empty() && replies.empty() && sa_sends.empty() &&
               solicitations.empty() && name_lookups.empty() && peer_sends.empty() &&
               events.empty() && !memberships_changed && !ports_changed;
    }
};

} // namespace ibr
