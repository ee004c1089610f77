// SPDX-License-Identifier: MIT
// Expands host lists in Slurm's notation, and folds names back into it.
#pragma once

#include <deque>
#include <istream>
#include <string>
#include <unordered_set>
#include <vector>

namespace ibr::cli {

// Collects hosts from lists such as "rack[1-2]n[01-16,20]-ib,login1". It keeps each host once, in
// lower case, in the order of first mention. Its functions throw Failure.
class HostList {
public:
    // The default limit is enough for five full subnets.
    explicit HostList(size_t max_hosts = 262'144) : max_hosts_(max_hosts) {}
    HostList(const HostList&) = delete;
    HostList& operator=(const HostList&) = delete;
    ~HostList() = default;

    void add(std::string_view line);
    // Adds every line of a text file. A '#' starts a comment.
    void read(std::istream& input, std::string_view file);

    [[nodiscard]] const std::deque<std::string>& hosts() const { return hosts_; }

private:
    void add_pattern(std::string_view pattern);
    void add_host(std::string host);

    size_t max_hosts_;
    std::deque<std::string> hosts_;
    std::unordered_set<std::string_view> seen_;
    size_t mentions_ = 0;
    size_t lines_ = 0;
    size_t bytes_ = 0;
};

// Shortens a list for a message: "n1", "n2", "n3" and "x" give "n[1-3],x".
std::string fold(const std::vector<std::string>& hosts);

} // namespace ibr::cli
