// SPDX-License-Identifier: MIT
#pragma once

#include "bytes.hpp"
#include "fd.hpp"

#include <utility>

namespace ibr {

// A non-blocking netlink socket that listens to the kernel alone.
class NetlinkSocket {
public:
    enum class Needs : uint8_t { nothing, cap_net_admin };

    // Groups are given as a mask. Throws std::system_error.
    NetlinkSocket(int protocol, uint32_t groups, Needs needs = Needs::nothing);

    [[nodiscard]] int fd() const { return fd_.get(); }
    bool send(ByteView message);
    // The next datagram, valid until the next call; empty if there is none.
    ByteView receive();
    // Whether datagrams have been lost since the last call.
    bool take_overrun() { return std::exchange(overrun_, false); }

private:
    Fd fd_;
    Bytes buffer_ = Bytes(32'768); // the most that the kernel puts into one part of a dump
    bool overrun_ = false;
};

} // namespace ibr
