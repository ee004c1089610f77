// SPDX-License-Identifier: MIT
// Fuzzes the readers of fabric maps, and lookups in what they accept.
#include "map_file.hpp"
#include "require.hpp"

using namespace ibr;
using namespace ibr::fabric;

namespace {

// A fuzzer would seldom get past zstd, so this wraps its input in a frame of one stored block.
Bytes map_file_holding(ByteView content)
{
    serial::Writer out;
    map_header.write(out);
    out.number(0x28b5'2ffd'0050, 6);
    const size_t last_block = content.size() << 3 | 1;
    for (const int shift : {0, 8, 16})
        out.number(last_block >> shift, 1);
    Bytes file = out.take();
    file.insert(file.end(), content.begin(), content.end());
    return file;
}

void look_up(const MapView& view, const MapView& same, const MapPort& to)
{
    const Directory& directory = view.directory();
    const Gid sgid{directory.subnet_prefix, view.source().guid};
    const Gid dgid{directory.subnet_prefix, to.guid};
    const Lid last_lid{static_cast<uint16_t>(raw(to.lid) + to.lid_count() - 1)};
    const std::span pkeys(directory.pkeys_of(to));
    for (const Pkey pkey : pkeys.first(std::min<size_t>(pkeys.size(), 4))) {
        for (const PathQuery& query : {PathQuery{{.dgid = dgid, .sgid = sgid, .pkey = pkey}},
                                       PathQuery{{.sgid = sgid, .dlid = last_lid, .pkey = pkey}}}) {
            const std::optional<Path> path = view.find(query);
            require(path == same.find(query));
            require(!path || (path->dgid == dgid && to.owns(path->dlid) && is_unicast(path->dlid) &&
                              path->sl < 16 && mtu_bytes(path->mtu) != 0));
        }
    }
}

void read_map(ByteView file)
{
    std::shared_ptr<const Map> map;
    try {
        map = std::make_shared<const Map>(decode_map(file));
    } catch (const BadFile&) {
        return;
    }
    const auto ports =
        std::span(map->directory.ports).first(std::min<size_t>(map->directory.ports.size(), 8));
    std::vector<Guid> sources;
    for (const MapPort& port : ports)
        sources.push_back(port.guid);
    const auto views = decode_map_views(file, sources);
    for (const MapPort& from : ports) {
        const MapView from_whole_map(map, from);
        for (const MapPort& to : ports)
            look_up(views.at(from.guid), from_whole_map, to);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const ByteView input(data, size);
    if (map_header.starts(input))
        read_map(input);
    else
        read_map(map_file_holding(input));
    return 0;
}
