// SPDX-License-Identifier: MIT
// The SA's records that a survey reads, as far as they bear on paths. The offsets are from the
// InfiniBand specification.
#pragma once

#include "sa_codec.hpp"

namespace ibr::fabric {

// What OpenSM makes a path's MTU and rate of, at one end of a link. We only compare these values.
struct LinkEnd {
    uint8_t mtu_cap = 0;
    uint8_t width = 0;
    uint8_t speed = 0;
    uint8_t extended_speed = 0;
    uint8_t extended_speed_2 = 0;
    // These say which speeds count. A switch has them only on its port 0.
    uint16_t capabilities = 0;
    uint16_t capabilities_2 = 0;

    auto operator<=>(const LinkEnd&) const = default;
};

struct NodeRecord {
    static constexpr uint16_t attribute = 0x11;
    static constexpr size_t size = 108;
    static NodeRecord decode(ByteView record);

    Lid lid{};
    Guid port_guid{};
    bool is_switch = false;
};

struct PortInfoRecord {
    static constexpr uint16_t attribute = 0x12;
    static constexpr size_t size = 68;
    static PortInfoRecord decode(ByteView record);

    Lid lid{};
    uint8_t port = 0;
    uint8_t lmc = 0;
    LinkEnd end;
    uint64_t subnet_prefix = 0;
};

struct SwitchInfoRecord {
    static constexpr uint16_t attribute = 0x14;
    static constexpr size_t size = 24;
    static SwitchInfoRecord decode(ByteView record);

    Lid lid{};
};

struct ForwardingRecord {
    static constexpr uint16_t attribute = 0x15;
    static constexpr size_t size = 72;
    static ForwardingRecord decode(ByteView record);

    Lid lid{};
    uint16_t block = 0;
    std::array<uint8_t, 64> ports{}; // the way out for each LID of the block
};

struct SmInfoRecord {
    static constexpr uint16_t attribute = 0x18;
    static constexpr size_t size = 25;
    static SmInfoRecord decode(ByteView record);

    Guid guid{};
    uint32_t activity = 0; // OpenSM counts the SMPs that it has sent
    bool is_master = false;
};

struct LinkRecord {
    static constexpr uint16_t attribute = 0x20;
    static constexpr size_t size = 6;
    static LinkRecord decode(ByteView record);

    Lid from{};
    uint8_t from_port = 0;
    uint8_t to_port = 0;
    Lid to{};
};

struct PkeyTableRecord {
    static constexpr uint16_t attribute = 0x33;
    static constexpr size_t size = 72;
    // Matches the port number, which follows the LID and the block.
    static constexpr uint64_t port_component = 1U << 2;
    static PkeyTableRecord decode(ByteView record);

    Lid lid{};
    uint8_t port = 0;
    std::vector<Pkey> pkeys; // only those in use
};

// Every one of these records starts with a LID.
sa::GetRecords only_of(Lid lid);

template <typename Record>
std::vector<Record> decode_records(ByteView mad)
{
    std::vector<Record> records;
    for (const ByteView record : sa::records_in(mad, Record::size))
        records.push_back(Record::decode(record));
    return records;
}

} // namespace ibr::fabric
