// SPDX-License-Identifier: MIT
// The lookups that warm a list of hosts: one for each rail and partition on which a host has an
// address.
#pragma once

#include "library.hpp"

#include <deque>
#include <map>

namespace ibr::cli {

// A local port in one partition. Both fields are empty where the daemon chooses.
struct RailName {
    std::optional<std::string> port;
    std::optional<Pkey> pkey;
    JSON_FIELDS(port, pkey)

    auto operator<=>(const RailName&) const = default;
};

class WarmingPlan {
public:
    struct Purpose {
        size_t host = 0; // its index in the list
        const RailName* rail = nullptr;
    };

    WarmingPlan(const Options& options, Library& library, const std::deque<std::string>& hosts);
    WarmingPlan(const WarmingPlan&) = delete;
    WarmingPlan& operator=(const WarmingPlan&) = delete;
    ~WarmingPlan() = default;

    [[nodiscard]] std::span<const Target> targets() const { return targets_; }
    [[nodiscard]] Purpose purpose_of(size_t target) const { return purposes_[target]; }

private:
    void add_rails(const Options& options, const std::map<control::End, size_t>& hosts);
    void add(size_t host, const control::RailItem& rail);

    Path wanted_; // what the command line asks of every path
    RailName any_rail_;
    std::map<RailName, ibv_path_record> hints_;
    std::vector<bool> has_address_; // for each host
    std::vector<Target> targets_;
    std::vector<Purpose> purposes_;
};

} // namespace ibr::cli
