// SPDX-License-Identifier: MIT
// Encodes and decodes fabric maps.
#include "map_file.hpp"

#include "compression.hpp"
#include "signing.hpp"

#include <utility>

namespace ibr::fabric {
namespace {

constexpr size_t max_directory_size = 8 << 20;
constexpr size_t max_routes_size = 256 << 20;

void write_class(serial::Writer& out, const PortClass& end)
{
    out.number(end.link, 1);
    out.number(end.is_full_member ? 1 : 0, 1);
}

PortClass read_class(serial::Reader& in)
{
    return {in.number<uint8_t>(), in.number<uint8_t>() != 0};
}

// Each field of the ports is a column of its own, which compresses better.
void write_ports(serial::Writer& out, const std::vector<MapPort>& ports)
{
    uint64_t previous = 0;
    out.list(ports, [&](const MapPort& port) {
        out.number(raw(port.guid) - std::exchange(previous, raw(port.guid)), 8);
    });
    for (const MapPort& port : ports)
        out.number(raw(port.lid), 2);
    for (const MapPort& port : ports)
        out.number(port.leaf, 2);
    for (const MapPort& port : ports) {
        out.number(port.lmc, 1);
        out.number(port.link, 1);
        out.number(port.pkey_set, 2);
    }
}

void read_ports(serial::Reader& in, Directory& directory)
{
    std::vector<MapPort>& ports = directory.ports;
    in.list([&] {
        const Guid previous = ports.empty() ? Guid{} : ports.back().guid;
        ports.push_back({Guid{raw(previous) + in.number<uint64_t>()}});
        in.require(ports.back().guid > previous && ports.size() <= max_unicast_lid);
    });
    ports.shrink_to_fit();
    for (MapPort& port : ports)
        port.lid = in.number<Lid>();
    for (MapPort& port : ports)
        port.leaf = in.number<Leaf>();
    for (MapPort& port : ports) {
        port.lmc = in.number<uint8_t>();
        port.link = in.number<uint8_t>();
        port.pkey_set = in.number<uint16_t>();
        in.require(port.lmc <= 7 && port.pkey_set < directory.pkey_sets.size() &&
                   (port.leaf < directory.leaf_count || port.leaf == no_leaf));
    }
}

Bytes encode_directory(const Directory& directory)
{
    serial::Writer out;
    out.number(directory.subnet_prefix, 8);
    out.number(directory.leaf_count, 2);
    out.list(directory.pkey_sets, [&](const std::vector<Pkey>& pkeys) {
        out.list(pkeys, [&](Pkey pkey) { out.number(pkey.value, 2); });
    });
    write_ports(out, directory.ports);
    out.list(directory.answers, [&](const auto& item) {
        const auto& [group, answer] = item;
        out.number(group.partition, 2);
        write_class(out, group.source);
        write_class(out, group.destination);
        out.number(static_cast<uint8_t>(group.route), 1);
        out.wire(answer);
    });
    return out.take();
}

Directory decode_directory(ByteView bytes)
{
    serial::Reader in(bytes);
    Directory directory;
    directory.subnet_prefix = in.number<uint64_t>();
    directory.leaf_count = in.number<Leaf>();
    in.list([&] {
        std::vector<Pkey>& pkeys = directory.pkey_sets.emplace_back();
        in.list([&] { pkeys.push_back({in.number<uint16_t>()}); });
        in.require(std::is_sorted(pkeys.begin(), pkeys.end()) &&
                   directory.pkey_sets.size() <= max_unicast_lid);
    });
    read_ports(in, directory);
    in.list([&] {
        const PathGroup group{in.number<uint16_t>(), read_class(in), read_class(in),
                              in.number<RouteKind>()};
        const auto answer = in.wire<GroupAnswer>();
        in.require(group.route != RouteKind::none && answer.sl < 16 && mtu_bytes(answer.mtu) != 0 &&
                   directory.answers.emplace(group, answer).second);
    });
    if (!in.read_exactly() || !directory.index_lids() ||
        directory.leaf_count * directory.lid_count() > max_routes_size)
        throw BadFile("its contents are malformed");
    return directory;
}

Directory read_directory(Decompressor& in)
{
    const auto size = serial::Reader(in.read(4)).number<uint32_t>();
    if (size > max_directory_size)
        throw BadFile("its directory is larger than a fabric map's may be");
    return decode_directory(in.read(size));
}

// A row's entries for its own leaf are made equal to those of the row before. On a uniform fabric
// all rows are then the same, and compress to almost nothing.
void write_routes(Compressor& out, const Map& map)
{
    Bytes row(map.directory.lid_count(), static_cast<uint8_t>(RouteKind::between_leaves));
    for (Leaf leaf = 0; leaf < map.directory.leaf_count; ++leaf) {
        std::ranges::transform(map.row(leaf), row, row.begin(), [](uint8_t kind, uint8_t before) {
            return RouteKind{kind} == RouteKind::within_leaf && RouteKind{before} != RouteKind::none
                       ? before
                       : kind;
        });
        out.write(row);
    }
}

} // namespace

std::string map_file_name(const Hash& hash)
{
    return to_hex(hash).append(map_suffix);
}

Bytes encode_map(const Map& map)
{
    const Bytes directory = encode_directory(map.directory);
    serial::Writer size;
    size.number(directory.size(), 4);
    serial::Writer header;
    map_header.write(header);

    Compressor out(header.take());
    out.write(size.bytes());
    out.write(directory);
    write_routes(out, map);
    Bytes file = out.finish();
    if (directory.size() > max_directory_size || map.routes.size() > max_routes_size ||
        file.size() > map_header.max_file_size)
        throw BadFile("it would be larger than a fabric map may be");
    return file;
}

void check_map_hash(ByteView file, const Hash& hash)
{
    if (hash_of(file) != hash)
        throw BadFile("its hash is not the one in the lease, so it is damaged or cut short");
}

Map decode_map(ByteView file)
{
    Decompressor in(map_header.skip(file));
    Map map{read_directory(in)};
    for (Leaf leaf = 0; leaf < map.directory.leaf_count; ++leaf) {
        const Bytes row = in.read(map.directory.lid_count());
        map.routes.insert(map.routes.end(), row.begin(), row.end());
    }
    in.expect_end();
    return map;
}

std::map<Guid, MapView> decode_map_views(ByteView file, std::span<const Guid> sources)
{
    Decompressor in(map_header.skip(file));
    const auto directory = std::make_shared<const Directory>(read_directory(in));
    std::map<Guid, MapView> views;
    for (const Guid source : sources)
        if (const MapPort* port = directory->find(source))
            views.try_emplace(source, directory, *port);
    for (Leaf leaf = 0; leaf < directory->leaf_count; ++leaf) {
        const Bytes row = in.read(directory->lid_count());
        for (auto& [source, view] : views)
            view.add_row(leaf, row);
    }
    in.expect_end();
    return views;
}

} // namespace ibr::fabric
