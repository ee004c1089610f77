// SPDX-License-Identifier: MIT
// The `show` command, which prints leases and maps for people.
#include "subcommands.hpp"

#include "stored_files.hpp"
#include "text.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <set>

namespace ibr::fabric {
namespace {

void print_field(std::string_view name, std::string_view value)
{
    fmt::print("  {:<14}{}\n", name, printable(value));
}

std::string time_text(WallTime time)
{
    const std::chrono::duration<double> age = std::chrono::system_clock::now() - time;
    return fmt::format("{:%F %T} UTC, {:.1f} s {}",
                       fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
                       std::abs(age.count()), age.count() < 0 ? "from now" : "ago");
}

std::string ranges_text(const std::vector<Range>& ranges)
{
    std::vector<std::string> words;
    words.reserve(ranges.size());
    for (const auto& [first, last] : ranges)
        words.push_back(first == last ? fmt::format("{:#x}", first)
                                      : fmt::format("{:#x}-{:#x}", first, last));
    return words.empty() ? "none" : fmt::format("{}", fmt::join(words, ", "));
}

// Returns whether it is in force.
bool print_lease(const Lease& lease, bool is_checked)
{
    const bool has_lapsed = std::chrono::system_clock::now() >= lease.agreed_at + lease.duration;
    print_field("signature", is_checked ? "good" : "not checked; give --public-key");
    print_field("subnet", fmt::format("prefix {:#x}, SM {} at LID {}", lease.subnet_prefix,
                                      to_string(lease.sm_guid), raw(lease.sm_lid)));
    print_field("generation",
                fmt::format("{}, since {}", lease.generation, time_text(lease.changed_at)));
    print_field("SA agreed", time_text(lease.agreed_at));
    print_field("lasts",
                fmt::format("{:g} s{}", std::chrono::duration<double>(lease.duration).count(),
                            has_lapsed ? ", so it has lapsed" : ""));
    print_field("paths", lease.withheld.empty() ? "published" : "withheld: " + lease.withheld);
    print_field("QoS", !lease.has_qos
                           ? "off"
                           : fmt::format("on; rules name service IDs: {}; QoS classes: {}",
                                         ranges_text(lease.named.service_ids),
                                         ranges_text(lease.named.qos_classes)));
    for (const ChangedPort& port : lease.changed_ports) {
        std::string state =
            port.lid == Lid{} ? "has gone" : fmt::format("is at LID {}", raw(port.lid));
        print_field("changed port",
                    fmt::format("{} {}{}, since generation {}", to_string(port.guid), state,
                                port.has_changed_back ? ", as in the map" : "", port.generation));
    }
    return !has_lapsed;
}

void print_map(const Directory& directory, size_t size)
{
    std::set<uint16_t> partitions;
    for (const std::vector<Pkey>& pkeys : directory.pkey_sets)
        for (const Pkey pkey : pkeys)
            partitions.insert(pkey.partition());
    print_field("size", fmt::format("{} bytes", size));
    print_field("ports", fmt::format("{}, switches included", directory.ports.size()));
    print_field("leaves", std::to_string(directory.leaf_count));
    print_field("partitions", std::to_string(partitions.size()));
    print_field("path groups", std::to_string(directory.answers.size()));
}

void print_ports(const Directory& directory)
{
    fmt::print("  {:<18}  {:>5}  {:>3}  {:>5}  {}\n", "GUID", "LID", "LMC", "LEAF", "P_KEYS");
    for (const MapPort& port : directory.ports) {
        std::vector<std::string> pkeys;
        for (const Pkey pkey : directory.pkeys_of(port))
            pkeys.push_back(to_string(pkey));
        fmt::print("  {}  {:>5}  {:>3}  {:>5}  {}\n", to_string(port.guid), raw(port.lid), port.lmc,
                   port.leaf == no_leaf ? "-" : std::to_string(port.leaf), fmt::join(pkeys, " "));
    }
}

bool show_file(const std::string& path, const ShowOptions& options)
{
    const StoredMap stored = read_stored_map(path, options.public_keys);
    bool is_in_force = true;
    if (stored.lease) {
        fmt::print("Lease {}\n", printable(path));
        is_in_force = print_lease(*stored.lease, !options.public_keys.empty());
    }
    fmt::print("Map {}\n", printable(stored.map_path));
    print_map(stored.map->directory, stored.map_size);
    if (options.lists_ports)
        print_ports(stored.map->directory);
    return is_in_force;
}

} // namespace

bool show(const ShowOptions& options)
{
    bool is_all_well = true;
    for (const std::string& path : files_at(options.path)) {
        try {
            is_all_well &= show_file(path, options);
        } catch (const std::runtime_error& error) {
            fmt::print(stderr, "ibresolved-map: {}\n", printable(error.what()));
            is_all_well = false;
        }
    }
    return is_all_well;
}

} // namespace ibr::fabric
