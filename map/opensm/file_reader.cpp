// SPDX-License-Identifier: MIT
// Dates a file by its ctime, which cannot be set back, and by those of the links that lead to it.
#include "file_reader.hpp"

#include "files.hpp"
#include "objection.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <deque>
#include <filesystem>

namespace ibr::opensm {
namespace {

// A second write within one step of the file system's clock leaves the same ctime.
constexpr std::chrono::seconds coarsest_ctime{2};

Time ctime_of(const struct stat& status)
{
    return Time(std::chrono::seconds(status.st_ctim.tv_sec) +
                std::chrono::nanoseconds(status.st_ctim.tv_nsec));
}

// Where a path leads: to the file or, if that is missing, to the last folder on the way.
struct PathEnd {
    std::filesystem::path path;
    struct stat status {};
    size_t missing_parts = 0;
    Time links_changed;
};

PathEnd follow_path(const std::filesystem::path& path)
{
    constexpr int max_links = 40;
    PathEnd end;
    std::deque<std::filesystem::path> parts(path.begin(), path.end());
    for (int links = 0; !parts.empty();) {
        const std::filesystem::path next = end.path / parts.front();
        struct stat status {};
        if (lstat(next.c_str(), &status) != 0) {
            if (errno != ENOENT)
                throw_errno(next);
            end.missing_parts = parts.size();
            break;
        }
        parts.pop_front();
        if (S_ISLNK(status.st_mode)) {
            if (++links > max_links)
                throw_errno(next, ELOOP);
            end.links_changed = std::max(end.links_changed, ctime_of(status));
            const std::filesystem::path target = std::filesystem::read_symlink(next);
            parts.insert(parts.begin(), target.begin(), target.end());
        } else {
            end.path = next;
            end.status = status;
        }
    }
    return end;
}

// A file that is missing may have been removed when its folder last changed.
Time missing_since(const FileName& name, const PathEnd& end)
{
    if (name.is_default && end.missing_parts > 1) // the folder of another distribution
        return {};
    if (!name.is_default || name.role != FileRole::options)
        return ctime_of(end.status);

    // Many sites have no options file, and only a restart would settle a doubt about it. So a
    // change in the folder counts only if it left what may be the file under a new name.
    Time newest;
    const std::string prefix = std::filesystem::path(name.path).filename();
    for (const auto& entry : std::filesystem::directory_iterator(end.path)) {
        struct stat status {};
        if (entry.path().filename().string().starts_with(prefix) &&
            lstat(entry.path().c_str(), &status) == 0)
            newest = std::max(newest, ctime_of(status));
    }
    return newest;
}

Sighting sight(const FileName& name, const PathEnd& before)
{
    if (before.missing_parts > 0)
        return {std::nullopt, std::max(before.links_changed, missing_since(name, before))};
    if (before.path == "/dev/null")
        return {"", before.links_changed};
    // Merely opening a pipe or a device could disturb its other user.
    if (!S_ISREG(before.status.st_mode))
        throw Objection(fmt::format(
            "{} is not a regular file, so what OpenSM read from it is unknown. Make it one.",
            name.shown()));

    // A policy or a partition file may list every port.
    const auto bytes = read_file(name.path, name.role == FileRole::options ? 1 << 20 : 16 << 20);
    // The date is taken last, so that a write in between makes it too late rather than too early.
    const PathEnd after = follow_path(name.path);
    Sighting sighting{.changed = std::max(after.links_changed, ctime_of(after.status))};
    if (bytes)
        sighting.text.emplace(bytes->begin(), bytes->end());
    return sighting;
}

} // namespace

std::string FileName::shown() const
{
    const size_t end = path.find_first_of(" \t=");
    return end == std::string::npos ? path : path.substr(0, end) + "...";
}

std::vector<FileName> file_names(FileRole role, const std::string& named,
                                 const std::vector<std::string>& default_folders)
{
    if (!named.empty())
        return {{role, named}};
    constexpr std::array defaults = {"/opensm.conf", "/qos-policy.conf", "/partitions.conf"};
    std::vector<FileName> names;
    names.reserve(default_folders.size());
    for (const std::string& folder : default_folders)
        names.push_back({role, folder + defaults.at(static_cast<size_t>(role)), true});
    return names;
}

void require_shared(const FileName& file, const Process& process)
{
    if (!file.path.starts_with('/'))
        throw Objection(fmt::format("OpenSM names {} by a relative path, so the file cannot be "
                                    "found. Give an absolute path, and restart OpenSM.",
                                    file.shown()));
    if (!process.shares(file.path))
        throw Objection(
            fmt::format("OpenSM and the publisher have different mounts at {}. Move the "
                        "file to a folder that both see, and restart OpenSM.",
                        file.shown()));
}

std::optional<Sighting> FileReader::read_if_changed()
{
    const auto previous = std::exchange(stamp_, std::nullopt);
    try {
        const Time now = std::chrono::system_clock::now();
        const PathEnd end = follow_path(name_.path);
        const Time changed = std::max(end.links_changed, ctime_of(end.status));
        const std::array<uint64_t, 4> stamp = {
            end.status.st_dev, end.status.st_ino, static_cast<uint64_t>(end.status.st_size),
            static_cast<uint64_t>(changed.time_since_epoch().count())};
        std::optional<Sighting> sighting;
        if (stamp != previous)
            sighting = sight(name_, end);
        if (changed + coarsest_ctime < now)
            stamp_ = stamp;
        return sighting;
    } catch (const std::system_error& error) {
        throw Objection(
            fmt::format("Cannot read {}: {}. Make it a file that the publisher can read.",
                        name_.shown(), error.code().message()));
    }
}

} // namespace ibr::opensm
