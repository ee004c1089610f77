// SPDX-License-Identifier: MIT
// The wire layout of ibacm's multicast protocol.
#include "peer_codec.hpp"

#include <infiniband/umad_types.h>

#include <bit>

namespace ibr::peer {
namespace {

constexpr uint8_t acm_class = 0x2c;
constexpr uint16_t control_resolve = 1;
constexpr uint8_t address_type_gid = 4;
constexpr size_t max_groups = 6; // ibacm declares ten, but a MAD ends after six

struct Wire {
    uint8_t base_version;
    uint8_t management_class;
    uint8_t class_version;
    uint8_t method;
    __be16 status;
    __be16 control;
    __be64 tid;
    uint8_t wanted_type;
    uint8_t wanted_length;
    uint8_t sender_type;
    uint8_t sender_length;
    uint8_t group_count;
    uint8_t unused[3];
    uint8_t wanted[acm::address_size];
    uint8_t sender[acm::address_size];
    uint8_t groups[max_groups][16];
    uint8_t padding[8];
};
static_assert(sizeof(Wire) == message_size);

} // namespace

Gid group_mgid(Pkey pkey, uint8_t rate_code, uint8_t mtu_code)
{
    const uint64_t full_pkey = pkey.value | Pkey::full_member;
    return {0xff15'4001ULL << 32 | full_pkey << 16 | rate_code, Guid{uint64_t{mtu_code} << 56}};
}

std::array<uint8_t, message_size> encode(const Message& message, const Gid& sender_gid)
{
    Wire wire{
        .base_version = UMAD_BASE_VERSION,
        .management_class = acm_class,
        .class_version = 1,
        .method = static_cast<uint8_t>(message.is_answer ? UMAD_METHOD_GET_RESP : UMAD_METHOD_GET),
        .control = htobe16(control_resolve),
        .tid = htobe64(message.tid),
        .group_count = static_cast<uint8_t>(std::min(message.groups.size(), max_groups)),
    };
    for (size_t i = 0; i < wire.group_count; ++i)
        message.groups[i].store(wire.groups[i]);

    if (message.wanted) {
        wire.wanted_type = static_cast<uint8_t>(message.wanted->type());
        wire.wanted_length = wire.sender_length = acm::address_size;
        message.wanted->store(wire.wanted);
        if (message.sender) {
            wire.sender_type = static_cast<uint8_t>(message.sender->type());
            message.sender->store(wire.sender);
        } else {
            wire.sender_type = address_type_gid;
            sender_gid.store(wire.sender);
        }
    }
    return std::bit_cast<std::array<uint8_t, message_size>>(wire);
}

std::optional<Message> decode(ByteView payload)
{
    const auto wire = read_wire<Wire>(payload);
    if (payload.size() < sizeof(Wire) || wire.base_version != UMAD_BASE_VERSION ||
        wire.management_class != acm_class || wire.class_version != 1 || wire.status != 0 ||
        be16toh(wire.control) != control_resolve ||
        (wire.method != UMAD_METHOD_GET && wire.method != UMAD_METHOD_GET_RESP))
        return std::nullopt;

    Message message{.is_answer = wire.method == UMAD_METHOD_GET_RESP, .tid = be64toh(wire.tid)};
    for (size_t i = 0; i < std::min<size_t>(wire.group_count, max_groups); ++i)
        message.groups.push_back(Gid::load(wire.groups[i]));
    if (message.is_answer)
        return message;

    message.wanted = Address::load(Address::Type{wire.wanted_type}, wire.wanted);
    message.sender = Address::load(Address::Type{wire.sender_type}, wire.sender);
    if (!message.wanted)
        return std::nullopt;
    return message;
}

} // namespace ibr::peer
