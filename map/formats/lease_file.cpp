// SPDX-License-Identifier: MIT
// Encodes, signs, checks and decodes leases.
#include "lease_file.hpp"

#include "text.hpp"

namespace ibr::fabric {
namespace {

using std::chrono::milliseconds;

constexpr size_t max_withheld_length = 1'000;

// Later times would overflow a count of nanoseconds.
constexpr std::chrono::sys_days latest_time{std::chrono::year{2200} / 1 / 1};

void write_time(serial::Writer& out, WallTime time)
{
    out.number(static_cast<uint64_t>(time.time_since_epoch().count()), 8);
}

WallTime read_time(serial::Reader& in)
{
    const WallTime time{milliseconds{in.number<int64_t>()}};
    in.require(time >= WallTime{} && time < latest_time);
    return time;
}

void write_ranges(serial::Writer& out, const std::vector<Range>& ranges)
{
    out.list(ranges, [&](const Range& range) {
        out.number(range.first, 8);
        out.number(range.last, 8);
    });
}

std::vector<Range> read_ranges(serial::Reader& in)
{
    std::vector<Range> ranges;
    in.list([&] {
        ranges.push_back({in.number<uint64_t>(), in.number<uint64_t>()});
        in.require(ranges.back().first <= ranges.back().last);
    });
    return ranges;
}

// Returns the part between the header and the signature.
ByteView body_of_lease(ByteView file)
{
    const ByteView rest = lease_header.skip(file);
    if (rest.size() < sizeof(Signature))
        throw BadFile("it is cut short");
    return rest.first(rest.size() - sizeof(Signature));
}

} // namespace

Bytes encode_lease(const Lease& lease, const PrivateKey& key)
{
    serial::Writer out;
    lease_header.write(out);
    out.number(lease.subnet_prefix, 8);
    out.number(raw(lease.sm_guid), 8);
    out.number(raw(lease.sm_lid), 2);
    out.number(lease.has_qos ? 1 : 0, 1);
    out.number(lease.generation, 8);
    out.number(lease.policy_generation, 8);
    write_time(out, lease.changed_at);
    write_time(out, lease.agreed_at);
    out.number(static_cast<uint64_t>(lease.duration.count()), 4);
    out.wire(lease.map);
    out.text(printable(lease.withheld).substr(0, max_withheld_length));
    write_ranges(out, lease.named.service_ids);
    write_ranges(out, lease.named.qos_classes);
    out.list(lease.changed_ports, [&](const ChangedPort& port) {
        out.number(raw(port.guid), 8);
        out.number(raw(port.lid), 2);
        out.number(port.generation, 8);
        out.number(port.has_changed_back ? 1 : 0, 1);
    });
    out.wire(key.sign(out.bytes()));
    return out.take();
}

Lease decode_lease(ByteView file, std::span<const PublicKey> keys)
{
    const ByteView message = file.first(FileHeader::size + body_of_lease(file).size());
    const auto signature = read_wire<Signature>(file, message.size());
    if (std::ranges::none_of(
            keys, [&](const PublicKey& key) { return is_signed_by(key, message, signature); }))
        throw BadFile("its signature is wrong, so it is damaged or was made with another key");
    return decode_lease_without_checking(file);
}

Lease decode_lease_without_checking(ByteView file)
{
    serial::Reader in(body_of_lease(file));
    Lease lease{.subnet_prefix = in.number<uint64_t>(),
                .sm_guid = in.number<Guid>(),
                .sm_lid = in.number<Lid>(),
                .has_qos = in.number<uint8_t>() != 0,
                .generation = in.number<uint64_t>(),
                .policy_generation = in.number<uint64_t>(),
                .changed_at = read_time(in),
                .agreed_at = read_time(in),
                .duration = milliseconds{in.number<uint32_t>()},
                .map = in.wire<Hash>(),
                .withheld = in.text(),
                .named = {read_ranges(in), read_ranges(in)}};
    in.list([&] {
        const ChangedPort port{in.number<Guid>(), in.number<Lid>(), in.number<uint64_t>(),
                               in.number<uint8_t>() != 0};
        in.require(lease.changed_ports.empty() || lease.changed_ports.back().guid < port.guid);
        lease.changed_ports.push_back(port);
    });
    in.require(lease.duration >= Lease::min_duration && lease.duration <= Lease::max_duration);
    in.require(lease.withheld.size() <= max_withheld_length &&
               lease.withheld == printable(lease.withheld));
    if (!in.read_exactly())
        throw BadFile("its contents are malformed");
    return lease;
}

} // namespace ibr::fabric
