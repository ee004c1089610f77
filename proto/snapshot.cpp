// SPDX-License-Identifier: MIT
// Encodes and decodes the snapshot file.
#include "snapshot.hpp"

#include <fmt/format.h>

#include <array>

namespace ibr {
namespace {

constexpr uint64_t magic = 0x4942'5245'5353'4e50; // "IBRESSNP"
constexpr uint32_t version = 1;

class Writer {
public:
    void number(uint64_t value, size_t size)
    {
        while (size-- > 0)
            bytes_.push_back(static_cast<uint8_t>(value >> (8 * size)));
    }

    void gid(const Gid& value)
    {
        number(value.prefix, 8);
        number(raw(value.guid), 8);
    }

    void path(const Path& value) { append_wire(bytes_, value.to_wire()); }
    void time(Duration value) { number(static_cast<uint64_t>(value.count()), 8); }

    template <typename Items, typename Write>
    void list(const Items& items, Write write)
    {
        number(items.size(), 4);
        for (const auto& item : items)
            write(item);
    }

    void text(std::string_view value)
    {
        list(value, [&](char c) { number(static_cast<uint8_t>(c), 1); });
    }

    Bytes finish()
    {
        number(snapshot_checksum(bytes_), 8);
        return std::move(bytes_);
    }

private:
    Bytes bytes_;
};

// After a failure, a reader returns zeros, so that its caller needs to check only at the end.
class Reader {
public:
    explicit Reader(ByteView bytes) : left_(bytes) {}

    template <typename Number>
    Number number()
    {
        uint64_t value = 0;
        for (const uint8_t byte : take(sizeof(Number)))
            value = value << 8 | byte;
        return static_cast<Number>(value);
    }

    Gid gid() { return {number<uint64_t>(), number<Guid>()}; }
    Path path()
    {
        return Path::from_wire(read_wire<ibv_path_record>(take(sizeof(ibv_path_record))));
    }
    Duration time() { return Duration{number<int64_t>()}; }

    template <typename Read>
    void list(Read read)
    {
        for (auto count = number<uint32_t>(); count > 0 && !failed_; --count)
            read();
    }

    std::string text()
    {
        const ByteView bytes = take(number<uint32_t>());
        return {bytes.begin(), bytes.end()};
    }

    void require(bool condition) { failed_ = failed_ || !condition; }
    [[nodiscard]] bool read_exactly() const { return !failed_ && left_.empty(); }

private:
    ByteView take(size_t size)
    {
        require(size <= left_.size());
        if (failed_)
            return {};
        const ByteView taken = left_.first(size);
        left_ = left_.subspan(size);
        return taken;
    }

    ByteView left_;
    bool failed_ = false;
};

void write_port(Writer& out, const Snapshot::Port& port)
{
    out.list(port.identity.gids, [&](const Gid& gid) { out.gid(gid); });
    out.list(port.identity.pkeys, [&](Pkey pkey) { out.number(pkey.value, 2); });
    out.number(raw(port.identity.lid), 2);
    out.number(raw(port.identity.sm_lid), 2);
    out.number(port.identity.lmc, 1);
    out.number(port.identity.rate, 1);
    out.list(port.paths, [&](const Snapshot::CachedPath& entry) {
        out.path(entry.query);
        out.number(entry.query.has_qos_class ? 1 : 0, 1);
        out.path(entry.path);
        out.number(static_cast<uint8_t>(entry.origin), 1);
        out.time(entry.learned);
    });
    out.list(port.addresses, [&](const Snapshot::PeerAddress& entry) {
        out.number(entry.pkey.value, 2);
        out.number(static_cast<uint16_t>(entry.address.type()), 2);
        out.text(entry.address.bytes());
        out.gid(entry.gid);
        out.time(entry.learned);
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
    in.list([&] { port.identity.gids.push_back(in.gid()); });
    in.list([&] { port.identity.pkeys.push_back({in.number<uint16_t>()}); });
    port.identity.lid = in.number<Lid>();
    port.identity.sm_lid = in.number<Lid>();
    port.identity.lmc = in.number<uint8_t>();
    port.identity.rate = in.number<uint8_t>();
    in.list([&] {
        const Snapshot::CachedPath entry{
            {in.path(), in.number<uint8_t>() != 0}, in.path(), in.number<Origin>(), in.time()};
        in.require(entry.origin <= Origin::route_file);
        port.paths.push_back(entry);
    });
    in.list([&] {
        const Pkey pkey{in.number<uint16_t>()};
        if (const auto address = read_address(in))
            port.addresses.push_back({pkey, *address, in.gid(), in.time()});
    });
    return port;
}

} // namespace

std::string_view to_string(Origin origin)
{
    constexpr std::array names = {"own",       "hosts_file", "neighbour", "peer",
                                  "overheard", "sa",         "route_file"};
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
    return out.finish();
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
