// SPDX-License-Identifier: MIT
// A non-blocking netlink socket.
#pragma once

#include "bytes.hpp"
#include "fd.hpp"

#include <utility>

namespace ibr {

// It drops every datagram that does not come from the kernel.
class NetlinkSocket {
public:
    enum class Needs : uint8_t { nothing, cap_net_admin };

    // `groups` is a bit mask of the multicast groups to join. Throws std::system_error.
    NetlinkSocket(int protocol, uint32_t groups, Needs needs = Needs::nothing);

    [[nodiscard]] int fd() const { return fd_.get(); }
    bool send(ByteView message);
    // Returns the next datagram, which is valid until the next call. It is empty if none is
    // waiting.
    ByteView receive();
    // Whether datagrams have been lost since the last call.
    bool take_overrun() { return std::exchange(overrun_, false); }

private:
    Fd fd_;
    Bytes buffer_ = Bytes(32'768); // the most that the kernel puts into one part of a dump
    bool overrun_ = false;
};

} // namespace ibr
