// SPDX-License-Identifier: MIT
// Bounds-checked views of netlink datagrams, over libmnl.
#pragma once

#include "bytes.hpp"

#include <libmnl/libmnl.h>

#include <optional>
#include <type_traits>

namespace ibr::netlink {

// Calls visit(const nlmsghdr&) for each whole message. The datagram must be 4-byte aligned.
template <typename Visit>
void for_each_message(ByteView datagram, Visit visit)
{
    auto left = static_cast<int>(datagram.size());
    for (const auto* message = reinterpret_cast<const nlmsghdr*>(datagram.data());
         mnl_nlmsg_ok(message, left) && message->nlmsg_len <= static_cast<unsigned>(left);
         message = mnl_nlmsg_next(message, &left))
        visit(*message);
}

inline ByteView payload(const nlmsghdr& message)
{
    return {static_cast<const uint8_t*>(mnl_nlmsg_get_payload(&message)),
            mnl_nlmsg_get_payload_len(&message)};
}

// The message's own header, if it is long enough to have one.
template <typename Header>
std::optional<Header> family_header(const nlmsghdr& message)
{
    if (payload(message).size() < MNL_ALIGN(sizeof(Header)))
        return std::nullopt;
    return read_wire<Header>(payload(message));
}

// For the families that have none.
struct NoHeader {};

// Calls visit(uint16_t type, ByteView value) for each attribute after the family header.
template <typename Header, typename Visit>
void for_each_attribute(const nlmsghdr& message, Visit visit)
{
    const ByteView body = payload(message);
    for (size_t at = std::is_empty_v<Header> ? 0 : MNL_ALIGN(sizeof(Header)); at < body.size();) {
        const auto* attribute = reinterpret_cast<const nlattr*>(body.data() + at);
        if (!mnl_attr_ok(attribute, static_cast<int>(body.size() - at)))
            return;
        visit(mnl_attr_get_type(attribute),
              body.subspan(at + sizeof(nlattr), mnl_attr_get_payload_len(attribute)));
        at += MNL_ALIGN(size_t{attribute->nla_len});
    }
}

// Builds one small message.
class Builder {
public:
    Builder(uint16_t type, uint16_t flags, uint32_t sequence)
        : message_(mnl_nlmsg_put_header(buffer_))
    {
        message_->nlmsg_type = type;
        message_->nlmsg_flags = flags;
        message_->nlmsg_seq = sequence;
    }
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;
    ~Builder() = default;

    template <typename Header>
    Builder& header(const Header& value)
    {
        std::memcpy(mnl_nlmsg_put_extra_header(message_, sizeof(value)), &value, sizeof(value));
        return *this;
    }

    Builder& attribute(uint16_t type, const void* value, size_t size)
    {
        mnl_attr_put(message_, type, size, value);
        return *this;
    }

    [[nodiscard]] Bytes bytes() const { return {buffer_, buffer_ + message_->nlmsg_len}; }

private:
    alignas(nlmsghdr) uint8_t buffer_[256]{};
    nlmsghdr* message_;
};

} // namespace ibr::netlink
