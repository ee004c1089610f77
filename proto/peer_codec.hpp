// SPDX-License-Identifier: MIT
// The messages of ibacm's multicast protocol. A node asks a group who has an address, and the owner
// of the address answers that node.
#pragma once

#include "address.hpp"
#include "bytes.hpp"
#include "identifiers.hpp"

#include <array>

namespace ibr::peer {

inline constexpr size_t message_size = 256;
inline constexpr uint32_t qkey = 0x80010000;

// The group that the nodes of a partition join at this rate and MTU.
Gid group_mgid(Pkey pkey, uint8_t rate_code, uint8_t mtu_code);

struct Message {
    bool is_answer = false;
    uint64_t tid = 0;
    std::optional<Address> wanted; // in a question
    std::optional<Address> sender; // in a question, if the sender has an address
    std::vector<Gid> groups; // the sender's groups, slowest first; an answer has the chosen one

    bool operator==(const Message&) const = default;
};

// A question without a sender's address carries sender_gid instead, because ibacm requires some
// address.
std::array<uint8_t, message_size> encode(const Message& message, const Gid& sender_gid);

// Returns nothing unless the payload is a well-formed question or a successful answer.
std::optional<Message> decode(ByteView payload);

} // namespace ibr::peer
