// SPDX-License-Identifier: MIT
// Encodes and decodes the snapshot file.
#include "snapshot.hpp"

#include "serial.hpp"

#include <fmt/format.h>

#include <array>

namespace ibr {
namespace {

constexpr uint64_t magic = 0x4942'5245'5353'4e50; // "IBRESSNP"
constexpr uint32_t version = 1;

using serial::Reader;
using serial::Writer;

void write_gid(Writer& out, const Gid& gid)
{
    out.number(gid.prefix, 8);
    out.number(raw(gid.guid), 8);
}

Gid read_gid(Reader& in)
{
    return {in.number<uint64_t>(), in.number<Guid>()};
}

void write_time(Writer& out, Duration time)
{
    out.number(static_cast<uint64_t>(time.count()), 8);
}

Duration read_time(Reader& in)
{
    return Duration{in.number<int64_t>()};
}

Path read_path(Reader& in)
{
    return Path::from_wire(in.wire<ibv_path_record>());
}

void write_port(Writer& out, const Snapshot::Port& port)
{
    out.list(port.identity.gids, [&](const Gid& gid) { write_gid(out, gid); });
    out.list(port.identity.pkeys, [&](Pkey pkey) { out.number(pkey.value, 2); });
    out.number(raw(port.identity.lid), 2);
    out.number(raw(port.identity.sm_lid), 2);
    out.number(port.identity.lmc, 1);
    out.number(port.identity.rate, 1);
    out.list(port.paths, [&](const Snapshot::CachedPath& entry) {
        out.wire(entry.query.to_wire());
        out.number(entry.query.has_qos_class ? 1 : 0, 1);
        out.wire(entry.path.to_wire());
        out.number(static_cast<uint8_t>(entry.origin), 1);
        write_time(out, entry.learned);
    });
    out.list(port.addresses, [&](const Snapshot::PeerAddress& entry) {
        out.number(entry.pkey.value, 2);
        out.number(static_cast<uint16_t>(entry.address.type()), 2);
        out.text(entry.address.bytes());
        write_gid(out, entry.gid);
        write_time(out, entry.learned);
    });
}

std::optional<Address> read_address(Reader& in)
{
    const auto type = in.number<Address::Type>();
    const std::string bytes = in.text();
    auto address =
        Address::load(type, read_wire<std::array<uint8_t, acm::address_size>>(
                                {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}));
    in.require(address && address->bytes() == bytes);
    return address;
}

Snapshot::Port read_port(Reader& in)
{
    Snapshot::Port port;
    in.list([&] { port.identity.gids.push_back(read_gid(in)); });
    in.list([&] { port.identity.pkeys.push_back({in.number<uint16_t>()}); });
    port.identity.lid = in.number<Lid>();
    port.identity.sm_lid = in.number<Lid>();
    port.identity.lmc = in.number<uint8_t>();
    port.identity.rate = in.number<uint8_t>();
    in.list([&] {
        const Snapshot::CachedPath entry{{read_path(in), in.number<uint8_t>() != 0},
                                         read_path(in),
                                         in.number<Origin>(),
                                         read_time(in)};
        in.require(entry.origin <= Origin::route_file);
        port.paths.push_back(entry);
    });
    in.list([&] {
        const Pkey pkey{in.number<uint16_t>()};
        if (const auto address = read_address(in))
            port.addresses.push_back({pkey, *address, read_gid(in), read_time(in)});
    });
    return port;
}

} // namespace

std::string_view to_string(Origin origin)
{
    constexpr std::array names = {"own",       "hosts_file", "neighbour",  "peer",
                                  "overheard", "sa",         "route_file", "map"};
    return names.at(static_cast<size_t>(origin));
}

uint64_t snapshot_checksum(ByteView bytes)
{
    uint64_t sum = 0xcbf2'9ce4'8422'2325;
    for (const uint8_t byte : bytes)
        sum = (sum ^ byte) * 0x100'0000'01b3;
    return sum;
}

Bytes encode(const Snapshot& snapshot)
{
    Writer out;
    out.number(magic, 8);
    out.number(version, 4);
    out.text(snapshot.boot_id);
    out.list(snapshot.ports, [&](const Snapshot::Port& port) { write_port(out, port); });
    out.number(snapshot_checksum(out.bytes()), 8);
    return out.take();
}

std::variant<Snapshot, std::string> decode_snapshot(ByteView file)
{
    const ByteView body = file.first(file.size() - std::min(file.size(), sizeof(uint64_t)));
    Reader in(body);
    if (in.number<uint64_t>() != magic)
        return "it is not a snapshot";
    if (const auto found = in.number<uint32_t>(); found != version)
        return fmt::format("it has format {}, and this program knows format {}", found, version);
    if (Reader(file.subspan(body.size())).number<uint64_t>() != snapshot_checksum(body))
        return "its checksum is wrong";

    Snapshot snapshot{.boot_id = in.text()};
    in.list([&] { snapshot.ports.push_back(read_port(in)); });
    if (!in.read_exactly())
        return "its contents are malformed";
    return snapshot;
}

} // namespace ibr
