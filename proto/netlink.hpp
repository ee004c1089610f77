// SPDX-License-Identifier: MIT
// Parses netlink datagrams with bounds checks, and builds netlink messages.
#pragma once

#include "bytes.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <type_traits>

namespace ibr::netlink {

// Calls visit(const nlmsghdr&) for each whole message. The datagram must be 4-byte aligned.
template <typename Visit>
void for_each_message(ByteView datagram, Visit visit)
{
    for (size_t at = 0; at + sizeof(nlmsghdr) <= datagram.size();) {
        const auto& message = *reinterpret_cast<const nlmsghdr*>(datagram.data() + at);
        if (message.nlmsg_len < sizeof(nlmsghdr) || message.nlmsg_len > datagram.size() - at)
            return;
        visit(message);
        at += NLMSG_ALIGN(size_t{message.nlmsg_len});
    }
}

inline ByteView payload(const nlmsghdr& message)
{
    return {reinterpret_cast<const uint8_t*>(&message + 1), message.nlmsg_len - sizeof(nlmsghdr)};
}

// Returns the family's header, which follows the nlmsghdr, or nothing if the message is too short.
template <typename Header>
std::optional<Header> family_header(const nlmsghdr& message)
{
    if (payload(message).size() < NLMSG_ALIGN(sizeof(Header)))
        return std::nullopt;
    return read_wire<Header>(payload(message));
}

// Stands for the header of a family that has none.
struct NoHeader {};

// Calls visit(uint16_t type, ByteView value) for each attribute after the family header.
template <typename Header, typename Visit>
void for_each_attribute(const nlmsghdr& message, Visit visit)
{
    const ByteView body = payload(message);
    for (size_t at = std::is_empty_v<Header> ? 0 : NLMSG_ALIGN(sizeof(Header));
         at + sizeof(nlattr) <= body.size();) {
        const auto attribute = read_wire<nlattr>(body.subspan(at));
        if (attribute.nla_len < sizeof(nlattr) || attribute.nla_len > body.size() - at)
            return;
        visit(static_cast<uint16_t>(attribute.nla_type & NLA_TYPE_MASK),
              body.subspan(at + sizeof(nlattr), attribute.nla_len - sizeof(nlattr)));
        at += NLMSG_ALIGN(size_t{attribute.nla_len});
    }
}

// Builds one message.
class Builder {
public:
    Builder(uint16_t type, uint16_t flags, uint32_t sequence)
    {
        header(nlmsghdr{.nlmsg_type = type, .nlmsg_flags = flags, .nlmsg_seq = sequence});
    }

    template <typename Header>
    Builder& header(const Header& value)
    {
        return append(&value, sizeof(value));
    }

    Builder& attribute(uint16_t type, const void* value, size_t size)
    {
        return header(nlattr{static_cast<uint16_t>(sizeof(nlattr) + size), type})
            .append(value, size);
    }

    [[nodiscard]] Bytes bytes() const { return bytes_; }

private:
    Builder& append(const void* data, size_t size)
    {
        const size_t at = bytes_.size();
        const auto length = static_cast<uint32_t>(at + NLMSG_ALIGN(size));
        bytes_.resize(length);
        // An empty attribute's data is null, which std::copy_n() allows and memcpy() does not.
        std::copy_n(static_cast<const uint8_t*>(data), size, bytes_.data() + at);
        std::memcpy(bytes_.data() + offsetof(nlmsghdr, nlmsg_len), &length, sizeof(length));
        return *this;
    }

    Bytes bytes_;
};

} // namespace ibr::netlink
