// SPDX-License-Identifier: MIT
// Writes the snapshot file, and decides whether the next run may use it.
#include "snapshot_file.hpp"

#include "files.hpp"
#include "log.hpp"
#include "process.hpp"

#include <filesystem>

namespace ibr {
namespace {

constexpr size_t max_size = size_t{1} << 30;

// Returns the reason why the snapshot cannot be used, or an empty string if no warning is needed.
std::string restore(Resolver& resolver, ByteView file, Duration stopped_for)
{
    const auto decoded = decode_snapshot(file);
    if (const auto* problem = std::get_if<std::string>(&decoded))
        return *problem;
    const auto& snapshot = std::get<Snapshot>(decoded);
    if (snapshot.boot_id.empty() || snapshot.boot_id != boot_id())
        return "it is from another boot or machine";

    // The age is negative if the clock has been set back. The daemon may then have been stopped for
    // any length of time.
    if (stopped_for > Port::longest_unobserved_time || stopped_for < Duration{}) {
        log::info("the previous run stopped more than {} s ago, so each of its paths will be asked "
                  "for again at its next use",
                  Port::longest_unobserved_time.count());
        return {};
    }

    std::optional<size_t> paths;
    for (const Snapshot::Port& port : snapshot.ports)
        if (const auto taken = resolver.restore(port))
            paths = paths.value_or(0) + *taken;
    if (!paths)
        return "no port has the GID, LID, SM and P_Keys that it had then";
    log::info("restored {} from the previous run", count_text(*paths, "path"));
    return {};
}

} // namespace

void save_snapshot(const Resolver& resolver, const std::string& path)
{
    try {
        const Snapshot snapshot{boot_id(), resolver.save()};
        if (snapshot.ports.empty())
            return;
        replace_file(path, encode(snapshot), 0600);
    } catch (const std::system_error& error) {
        log::warning("the cache is not saved: {}", error.what());
    }
}

void restore_snapshot(Resolver& resolver, const std::string& path)
{
    std::string problem;
    try {
        if (const auto file = read_file(path, max_size))
            problem = restore(resolver, *file,
                              std::filesystem::file_time_type::clock::now() -
                                  std::filesystem::last_write_time(path));
    } catch (const std::system_error& error) {
        problem = error.what();
    }
    unlink(path.c_str());
    if (!problem.empty())
        log::warning("discarding the snapshot {}: {}", path, problem);
}

} // namespace ibr
