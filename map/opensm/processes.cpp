// SPDX-License-Identifier: MIT
// Parses the files of a process. It may end at any moment, so an unreadable file is not an error.
#include "processes.hpp"

#include "files.hpp"
#include "text.hpp"
#include "words.hpp"

#include <fmt/format.h>

#include <ctime>
#include <filesystem>

namespace ibr::opensm {
namespace {

std::string proc_text(const std::string& folder, std::string_view entry, std::string_view name)
{
    try {
        const auto bytes = read_file(fmt::format("{}/{}/{}", folder, entry, name), 16 << 20);
        return bytes ? std::string(bytes->begin(), bytes->end()) : "";
    } catch (const std::system_error&) {
        return "";
    }
}

std::optional<uint64_t> start_ticks_if_alive(const std::string& folder, const std::string& pid)
{
    const std::string stat = proc_text(folder, pid, "stat");
    // The fields follow the name, which may hold anything.
    const auto fields = words(std::string_view(stat).substr(stat.rfind(')') + 1));
    constexpr size_t start_field = 19;
    if (fields.size() <= start_field || fields[0] == "Z" || fields[0] == "X")
        return std::nullopt;
    return parse_number(fields[start_field], UINT64_MAX);
}

// The real user counts too, since anyone can run a set-user-ID program under another name.
bool has_trusted_user(std::string_view status)
{
    for (const std::string_view line : pieces(status, '\n')) {
        if (!line.starts_with("Uid:"))
            continue;
        const auto users = words(line.substr(4));
        return !users.empty() && std::ranges::all_of(users, [](std::string_view user) {
            return user == "0" || user == std::to_string(geteuid());
        });
    }
    return false;
}

// The device, and the path within its file system. A sandbox's read-only mounts change neither.
std::string place_of(std::string_view path, std::string_view mountinfo)
{
    std::string escaped;
    for (const char c : path)
        escaped += c == ' ' || c == '\\' ? fmt::format("\\{:03o}", int{c}) : std::string(1, c);
    const auto as_folder = [](std::string_view name) {
        return std::string(name) + (name.ends_with('/') ? "" : "/");
    };
    escaped = as_folder(escaped);

    std::string place;
    size_t longest = 0;
    for (const std::string_view line : pieces(mountinfo, '\n')) {
        const auto fields = words(line);
        if (fields.size() < 5)
            continue;
        const std::string mount_point = as_folder(fields[4]);
        if (mount_point.size() >= longest && escaped.starts_with(mount_point)) {
            longest = mount_point.size();
            place = std::string(fields[2]) + as_folder(fields[3]) + escaped.substr(longest);
        }
    }
    return place;
}

} // namespace

bool Process::still_runs() const
{
    return start_ticks_if_alive(proc_folder, pid) == start_ticks;
}

Time Process::started() const
{
    using namespace std::chrono;
    // The boot time in /proc/stat is only good to a second. In this order, a delay errs early.
    const Time now = system_clock::now();
    timespec uptime{};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    const nanoseconds tick = nanoseconds(seconds(1)) / sysconf(_SC_CLK_TCK);
    return now - seconds(uptime.tv_sec) - nanoseconds(uptime.tv_nsec) +
           tick * static_cast<int64_t>(start_ticks);
}

std::string Process::identity() const
{
    const std::string boot = proc_text(proc_folder, "sys", "kernel/random/boot_id");
    return boot.empty() ? "" : fmt::format("{} {} {}", trimmed(boot), pid, start_ticks);
}

bool Process::shares(const std::string& path) const
{
    if (path == "/dev/null") // a sandbox has its own, which is just as empty
        return true;
    const std::string ours = proc_text(proc_folder, "self", "mountinfo");
    const std::string theirs = proc_text(proc_folder, pid, "mountinfo");
    const auto agree_on = [&](const std::string& name) {
        const std::string place = place_of(name, ours);
        return !place.empty() && place == place_of(name, theirs);
    };
    std::error_code error;
    const std::string target = std::filesystem::weakly_canonical(path, error);
    return agree_on(path) && (error || target == "/dev/null" || agree_on(target));
}

std::vector<Process> running_opensms(const std::string& proc_folder)
{
    std::vector<Process> found;
    for (const auto& entry : std::filesystem::directory_iterator(proc_folder)) {
        const std::string pid = entry.path().filename();
        if (!parse_number(pid, INT32_MAX) || proc_text(proc_folder, pid, "comm") != "opensm\n")
            continue;
        const auto start_ticks = start_ticks_if_alive(proc_folder, pid);
        if (!start_ticks || !has_trusted_user(proc_text(proc_folder, pid, "status")))
            continue;
        std::string text = proc_text(proc_folder, pid, "cmdline");
        if (text.ends_with('\0'))
            text.pop_back();
        const auto arguments = pieces(text, '\0');
        // An init script has the same name, but its first argument is the shell.
        if (std::filesystem::path(arguments.front()).filename() != "opensm")
            continue;
        Process process{proc_folder, pid, *start_ticks,
                        read_command_line({arguments.begin(), arguments.end()})};
        if (!process.command_line.only_prints)
            found.push_back(std::move(process));
    }
    return found;
}

} // namespace ibr::opensm
