// SPDX-License-Identifier: MIT
// Carries everything but SMPs from port to port, by LID. Any two active ports can talk.
#pragma once

#include "sa_tap.hpp"

namespace lab {

class Wire {
public:
    Wire(Ports& ports, SaTap& tap) : ports_(ports), tap_(tap) {}

    void transmit(Port& from, Packet packet);

    std::function<void(Port&, Packet)> deliver_mad;
    std::function<void(Port&, const Packet&)> deliver_datagram;
    // The request on that port that still waits for this response, if any.
    std::function<const Packet*(const Port&, View response)> find_request;

private:
    void route(const Port& from, Packet packet);
    void arrive(Port& at, Packet packet);
    void deliver(Port& at, Packet packet) const;

    Ports& ports_;
    SaTap& tap_;
};

} // namespace lab
