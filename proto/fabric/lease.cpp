// SPDX-License-Identifier: MIT
// Searches a lease's lists, and converts hashes and keys from and to text.
#include "fabric/lease.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ibr::fabric {
namespace {

constexpr std::string_view public_key_prefix = "ed25519:";

bool is_in(const std::vector<Range>& ranges, uint64_t value)
{
    return std::ranges::any_of(
        ranges, [&](const Range& range) { return range.first <= value && value <= range.last; });
}

// Joins the sorted ranges whose ends are at most this far apart.
void join_ranges(std::vector<Range>& ranges, uint64_t distance)
{
    std::vector<Range> joined;
    for (const Range& range : ranges) {
        if (!joined.empty() &&
            (range.first <= joined.back().last || range.first - joined.back().last <= distance))
            joined.back().last = std::max(joined.back().last, range.last);
        else
            joined.push_back(range);
    }
    ranges = std::move(joined);
}

} // namespace

bool NamedByQos::covers(const PathQuery& query) const
{
    return (query.service_id != 0 && is_in(service_ids, query.service_id)) ||
           (query.has_qos_class && is_in(qos_classes, query.qos_class));
}

void NamedByQos::normalise()
{
    for (std::vector<Range>* ranges : {&service_ids, &qos_classes}) {
        std::sort(ranges->begin(), ranges->end());
        uint64_t distance = 1;
        do {
            join_ranges(*ranges, distance);
            distance *= 2;
        } while (ranges->size() > max_ranges);
    }
}

const ChangedPort* Lease::find(Guid port) const
{
    const auto found = std::ranges::lower_bound(changed_ports, port, {}, &ChangedPort::guid);
    return found != changed_ports.end() && found->guid == port ? &*found : nullptr;
}

bool Lease::outdates(Guid port) const
{
    const ChangedPort* changed = find(port);
    return changed && !changed->has_changed_back;
}

std::string to_hex(const std::array<uint8_t, 32>& bytes)
{
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::optional<std::array<uint8_t, 32>> parse_hex(std::string_view text)
{
    std::array<uint8_t, 32> bytes{};
    if (text.size() != 2 * bytes.size())
        return std::nullopt;
    for (size_t i = 0; i < bytes.size(); ++i) {
        const auto byte = parse_number(text.substr(2 * i, 2), UINT8_MAX, 16);
        if (!byte)
            return std::nullopt;
        bytes.at(i) = static_cast<uint8_t>(*byte);
    }
    return bytes;
}

std::string public_key_text(const PublicKey& key)
{
    return std::string(public_key_prefix) + to_hex(key);
}

std::optional<PublicKey> parse_public_key(std::string_view text)
{
    if (!lower_case(text).starts_with(public_key_prefix))
        return std::nullopt;
    return parse_hex(text.substr(public_key_prefix.size()));
}

} // namespace ibr::fabric
