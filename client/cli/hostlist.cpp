// SPDX-License-Identifier: MIT
// Checks the hosts of a list, keeps each once, and bounds the work.
#include "hostlist.hpp"

#include "commands.hpp"
#include "config.hpp"
#include "control.hpp"
#include "host_pattern.hpp"
#include "lines.hpp"

#include <utility>

namespace ibr::cli {
namespace {

constexpr size_t max_bytes = 128 << 20;
// A batch system's node file repeats each host for every core. So a list may have this many times
// more lines, and mentions of hosts, than it may have hosts.
constexpr size_t max_repeats = 16;

// This is stricter about names than the daemon is, to catch a file of the wrong kind.
bool is_destination(const std::string& lower)
{
    const auto end = control::parse_end(lower);
    if (!end || lower.size() > Address::max_name_length)
        return false;
    const auto* address = std::get_if<Address>(&*end);
    return !address || !address->is_name() ||
           lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
}

} // namespace

void HostList::add(const std::vector<std::string>& arguments)
{
    std::string line;
    for (const std::string& argument : arguments) {
        // An argument may hold a whole file, as in "$(cat hosts)".
        for (size_t start = 0;;) {
            const size_t end = argument.find('\n', start);
            line += parser_.without_comments(argument.substr(start, end - start)) + ' ';
            if (end == std::string::npos)
                break;
            add_line(std::exchange(line, {}));
            start = end + 1;
        }
    }
    add_line(line);
    parser_.finish();
}

void HostList::read(std::istream& input, std::string_view file)
{
    config::LineReader lines(input, file);
    try {
        while (const auto line = lines.next()) {
            bytes_ += line->size() + 1;
            add_line(parser_.without_comments(*line));
        }
        parser_.finish();
    } catch (const Failure& failure) {
        refuse_hosts(fmt::format("{}:{}: {}", file, lines.number(), failure.what()));
    } catch (const config::Error& error) {
        refuse_hosts(error.what());
    }
}

std::deque<std::string> HostList::hosts() const
{
    std::deque<std::string> hosts = hosts_;
    std::erase_if(hosts, [&](const auto& host) { return excluded_.contains(lower_case(host)); });
    return hosts;
}

void HostList::add_line(std::string_view line)
{
    if (bytes_ > max_bytes || ++lines_ > max_repeats * max_hosts_)
        refuse_hosts("the host list is too long");
    for (const HostMention& mention : parser_.parse(line)) {
        const HostPattern pattern(mention.pattern);
        const uint64_t count = pattern.count(max_hosts_ + 1);
        if (count > max_hosts_)
            refuse_hosts(mention.pattern, fmt::format("stands for more than {} hosts", max_hosts_));
        mentions_ += count;
        if (mentions_ > max_repeats * max_hosts_)
            refuse_hosts("the host list is too long");
        pattern.expand([&](std::string host) { add_host(std::move(host), mention.is_excluded); });
    }
}

void HostList::add_host(std::string host, bool is_excluded)
{
    std::string lower = lower_case(host);
    auto& known = is_excluded ? excluded_ : seen_;
    if (known.contains(lower))
        return;
    if (host.find('/') != std::string::npos)
        refuse_hosts(host, "is not a host; to read a file, use warm's --file, or \"$(cat FILE)\"");
    if (!is_destination(lower))
        refuse_hosts(control::why_not_end(host));
    if (known.size() == max_hosts_)
        refuse_hosts(fmt::format("the host list has more than {} hosts", max_hosts_));
    known.insert(std::move(lower));
    if (!is_excluded)
        hosts_.push_back(std::move(host));
}

} // namespace ibr::cli
