// SPDX-License-Identifier: MIT
// Looks a client's IDs up in /proc and in the user database.
#include "requesters.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ibr::cli {
namespace {

constexpr size_t max_known_connections = 16'384;

double seconds_by(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// A process may end at any moment, so an error only ends the listing.
template <typename Visit>
void for_each_entry(const std::filesystem::path& folder, Visit visit)
{
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
         entry.increment(error))
        visit(entry->path());
}

std::string link_target(const std::filesystem::path& link)
{
    std::error_code error;
    return read_symlink(link, error);
}

// A process that started after `seen` has only been given the PID of the one that was seen.
json::Omittable<std::string> program_of(unsigned pid, double seen)
{
    std::ostringstream contents;
    contents << std::ifstream(fmt::format("/proc/{}/stat", pid)).rdbuf();
    const std::string stat = contents.str();
    // The name is the second field, and may itself hold blanks and parentheses.
    const size_t open = stat.find('(');
    const size_t close = stat.rfind(')');
    if (close == std::string::npos)
        return {};

    constexpr int start_time_field = 22;
    std::istringstream fields(stat.substr(close + 1));
    std::string field;
    for (int number = 3; number <= start_time_field; ++number)
        fields >> field;
    const auto ticks = parse_number(field, UINT64_MAX);
    const double booted = seconds_by(CLOCK_REALTIME) - seconds_by(CLOCK_BOOTTIME);
    const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
    if (!ticks || booted + static_cast<double>(*ticks) / ticks_per_second > seen)
        return {};
    return printable(stat.substr(open + 1, close - open - 1));
}

json::Omittable<std::string> user_name(uid_t uid)
{
    std::vector<char> buffer(16'384);
    passwd entry{};
    passwd* found = nullptr;
    getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
    if (!found)
        return {};
    return printable(found->pw_name);
}

} // namespace

void Requesters::set_own_ids(const control::ClientIds& own)
{
    shares_pids_ = own.pid && link_target("/proc/self") == std::to_string(*own.pid);
    shares_uids_ = own.uid && *own.uid == geteuid();
}

const Requester& Requesters::find(const control::ClientIds& client)
{
    if (known_.size() >= max_known_connections)
        known_.clear();
    const auto [entry, is_new] = known_.try_emplace(json::to_text(client));
    if (is_new)
        entry->second = look_up(client);
    return entry->second;
}

Requester Requesters::look_up(const control::ClientIds& client)
{
    Requester found{.pid = client.pid};
    if (shares_pids_ && client.pid) {
        found.program = program_of(*client.pid, client.connected);
    } else if (shares_pids_ && client.socket_inode) {
        if (const auto pid = holder_of(*client.socket_inode, client.connected))
            found = {.pid = *pid, .program = program_of(*pid, scan_ended_)};
    }
    if (shares_uids_ && client.uid)
        found.user = user_name(*client.uid);
    return found;
}

// A TCP socket does not know its peer's process. One scan of /proc serves every connection that was
// made before it, so a job's many ranks need only a few.
std::optional<unsigned> Requesters::holder_of(uint64_t socket_inode, double connected)
{
    if (connected >= scan_began_) {
        holders_.clear();
        scan_began_ = seconds_by(CLOCK_REALTIME);
        for_each_entry("/proc", [&](const std::filesystem::path& process) {
            const auto pid = parse_number(process.filename().string(), INT_MAX);
            if (!pid)
                return;
            for_each_entry(process / "fd", [&](const std::filesystem::path& descriptor) {
                constexpr std::string_view prefix = "socket:[";
                std::string target = link_target(descriptor);
                if (!target.starts_with(prefix))
                    return;
                target.pop_back();
                if (const auto inode = parse_number(target.substr(prefix.size()), UINT64_MAX))
                    holders_.emplace(*inode, static_cast<unsigned>(*pid));
            });
        });
        scan_ended_ = seconds_by(CLOCK_REALTIME);
    }
    const auto holder = holders_.find(socket_inode);
    return holder == holders_.end() ? std::nullopt : std::optional(holder->second);
}

} // namespace ibr::cli
