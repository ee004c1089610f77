// SPDX-License-Identifier: MIT
// Picks the fields out of each kind of record.
#include "sa_records.hpp"

#include "serial.hpp"

namespace ibr::fabric {
namespace {

template <typename Number>
Number field_at(ByteView record, size_t offset)
{
    return serial::Reader(record.subspan(offset)).number<Number>();
}

// Takes bits out of one byte. They are counted from its most significant, as in the specification.
uint8_t bits_at(ByteView record, size_t offset, unsigned first, unsigned count)
{
    return static_cast<uint8_t>(record[offset] >> (8 - first - count) & ((1U << count) - 1));
}

} // namespace

NodeRecord NodeRecord::decode(ByteView record)
{
    constexpr uint8_t switch_type = 2;
    const ByteView info = record.subspan(4);
    return {.lid = field_at<Lid>(record, 0),
            .port_guid = field_at<Guid>(info, 20),
            .is_switch = info[2] == switch_type};
}

PortInfoRecord PortInfoRecord::decode(ByteView record)
{
    // Other capabilities come and go with the software on a node.
    constexpr uint16_t extended_speeds = 0x4000;
    constexpr uint16_t has_capabilities_2 = 0x8000;
    const ByteView info = record.subspan(4);
    return {.lid = field_at<Lid>(record, 0),
            .port = record[2],
            .lmc = bits_at(info, 34, 5, 3),
            .end = {.mtu_cap = bits_at(info, 41, 4, 4),
                    .width = info[31],
                    .speed = bits_at(info, 35, 0, 4),
                    .extended_speed = bits_at(info, 62, 0, 4),
                    .extended_speed_2 = bits_at(info, 56, 1, 2),
                    .capabilities = static_cast<uint16_t>(field_at<uint32_t>(info, 20) &
                                                          (extended_speeds | has_capabilities_2)),
                    .capabilities_2 = field_at<uint16_t>(info, 60)},
            .subnet_prefix = field_at<uint64_t>(info, 8)};
}

SwitchInfoRecord SwitchInfoRecord::decode(ByteView record)
{
    return {field_at<Lid>(record, 0)};
}

ForwardingRecord ForwardingRecord::decode(ByteView record)
{
    return {field_at<Lid>(record, 0), field_at<uint16_t>(record, 2),
            read_wire<decltype(ports)>(record, 8)};
}

SmInfoRecord SmInfoRecord::decode(ByteView record)
{
    constexpr uint8_t master_state = 3;
    const ByteView info = record.subspan(4);
    return {.guid = field_at<Guid>(info, 0),
            .activity = field_at<uint32_t>(info, 16),
            .is_master = bits_at(info, 20, 4, 4) == master_state};
}

LinkRecord LinkRecord::decode(ByteView record)
{
    return {field_at<Lid>(record, 0), record[2], record[3], field_at<Lid>(record, 4)};
}

PkeyTableRecord PkeyTableRecord::decode(ByteView record)
{
    PkeyTableRecord table{field_at<Lid>(record, 0), record[4]};
    for (size_t offset = 8; offset < size; offset += sizeof(uint16_t))
        if (const Pkey pkey{field_at<uint16_t>(record, offset)})
            table.pkeys.push_back(pkey);
    return table;
}

sa::GetRecords only_of(Lid lid)
{
    return {.components = 1,
            .pattern = {static_cast<uint8_t>(raw(lid) >> 8), static_cast<uint8_t>(raw(lid))}};
}

} // namespace ibr::fabric
