// SPDX-License-Identifier: MIT
// Receives ibacm's multicast protocol.
#pragma once

#include "addresses/address_finder.hpp"

namespace ibr {

// Answers questions about our addresses, and passes on what peers say about
// theirs. Nothing that a peer sends makes us ask the SA.
class PeerListener {
public:
    PeerListener(Context& context, Ports& ports, const Endpoints& endpoints,
                 AddressFinder& addresses)
        : context_(context), ports_(ports), endpoints_(endpoints), addresses_(addresses)
    {
    }

    void on_datagram(EndpointId id, const PeerSender& sender, ByteView payload);

private:
    bool handle(const Endpoint& endpoint, const PeerSender& sender, const peer::Message& message);
    bool may_answer();
    void derive_path(const Endpoint& endpoint, const PeerSender& sender, const Path& group);

    Context& context_;
    Ports& ports_;
    const Endpoints& endpoints_;
    AddressFinder& addresses_;
    Time second_started_ = Time::min();
    unsigned answers_this_second_ = 0;
};

} // namespace ibr
