// SPDX-License-Identifier: MIT
// Checks each datagram from a peer, answers it, and learns addresses and paths from it.
#include "addresses/peer_listener.hpp"

namespace ibr {

void PeerListener::on_datagram(EndpointId id, const PeerSender& sender, ByteView payload)
{
    const Endpoint* endpoint = endpoints_.find(id);
    const auto message = peer::decode(payload);
    const bool is_a_port =
        sender.gid.guid != Guid{} && !sender.gid.is_multicast() && is_unicast(sender.lid);
    if (!endpoint || !message || !is_a_port || !handle(*endpoint, sender, *message))
        ++context_.stats.peer_messages_dropped;
}

bool PeerListener::handle(const Endpoint& endpoint, const PeerSender& sender,
                          const peer::Message& message)
{
    // Our own question has been looped back.
    if (sender.gid == endpoint.gid)
        return true;

    // Both lists run from the slowest group to the fastest.
    std::optional<Path> shared;
    for (const Path& group : ports_.at(endpoint.id.port).session().groups(endpoint.pkey))
        if (std::count(message.groups.begin(), message.groups.end(), group.dgid) > 0)
            shared = group;
    if (!shared)
        return false;

    ports_.at(endpoint.id.port).paths().note_datagram(sender.gid, sender.lid);

    if (message.is_answer) {
        if (!addresses_.on_peer_answer(endpoint.id, message.tid, sender.gid))
            return false;
        derive_path(endpoint, sender, *shared);
        return true;
    }

    // Every node hears every question, so N questions tell N nodes all about each other.
    if (message.sender)
        addresses_.on_overheard(endpoint, *message.sender, sender.gid);
    derive_path(endpoint, sender, *shared);

    const auto owners = endpoints_.owners(message.wanted.value());
    const bool is_ours = std::any_of(owners.begin(), owners.end(), [&](const OwnAddress& own) {
        return own == OwnAddress{endpoint.id, endpoint.gid};
    });
    if (!is_ours)
        return true;
    if (!may_answer())
        return false;
    context_.out.peer_sends.push_back(
        {endpoint.id, sender, {.is_answer = true, .tid = message.tid, .groups = {shared->dgid}}});
    ++context_.stats.peer_answers_sent;
    return true;
}

bool PeerListener::may_answer()
{
    if (second_started_ <= context_.now - std::chrono::seconds(1)) {
        second_started_ = context_.now;
        answers_this_second_ = 0;
    }
    return ++answers_this_second_ <= limits::peer_answers_per_second;
}

// This is ibacm's `route_prot acm`. Two members of a group can talk with the group's MTU, rate and
// SL.
void PeerListener::derive_path(const Endpoint& endpoint, const PeerSender& sender,
                               const Path& group)
{
    const PathPolicy& policy = context_.policy.paths;
    Port& port = ports_.at(endpoint.id.port);
    if (policy.source != PathPolicy::Source::multicast || port.info().needs_grh)
        return;
    PathCache& cache = port.paths().cache();
    const PathQuery query = port.plain_query(sender.gid, endpoint.pkey);

    Path path = group;
    path.dgid = sender.gid;
    path.dlid = sender.lid;
    path.slid = port.info().lid;
    path.pkey = endpoint.pkey;
    path.reversible = true;

    const auto old = cache.answers().find(query);
    if (old != cache.answers().end() && old->second.origin == Origin::peer) {
        cache.remember(query, path, Origin::peer, context_.now);
    } else if (cache.answers().size() < policy.capacity / 2) {
        cache.store_if_missing(query, path, Origin::peer, context_.now);
    }
}

} // namespace ibr
