// SPDX-License-Identifier: MIT
// Collects the hosts that lists and host files name, and folds names back into a list.
#pragma once

#include "host_file.hpp"

#include <deque>
#include <istream>
#include <unordered_set>

namespace ibr::cli {

// Collects hosts from lists such as "rack[1-2]n[01-16,20]-ib,login1". It keeps each host once,
// whatever its case, in the order and spelling of its first mention. Its functions throw Failure.
class HostList {
public:
    // This is enough for five full subnets.
    static constexpr size_t default_max_hosts = 262'144;

    explicit HostList(size_t max_hosts = default_max_hosts) : max_hosts_(max_hosts) {}

    // Reads the arguments as one line, because the shell splits $LSB_MCPU_HOSTS into words.
    void add(const std::vector<std::string>& arguments);
    // Adds every line of a text file.
    void read(std::istream& input, std::string_view file);

    // It leaves out each host that "^host" excludes, before or after its mention.
    [[nodiscard]] std::deque<std::string> hosts() const;

private:
    void add_line(std::string_view line);
    void add_host(std::string host, bool is_excluded);

    size_t max_hosts_;
    HostFileParser parser_;
    std::deque<std::string> hosts_;
    std::unordered_set<std::string> seen_; // these two are in lower case
    std::unordered_set<std::string> excluded_;
    size_t mentions_ = 0;
    size_t lines_ = 0;
    size_t bytes_ = 0;
};

// Shortens a list for a message: "n1", "n2", "n3" and "x" give "n[1-3],x".
std::string fold(const std::vector<std::string>& hosts);

} // namespace ibr::cli
