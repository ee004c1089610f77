// SPDX-License-Identifier: MIT
// The `rails` command, with which `resolve-cli warm` finds what to warm.
#pragma once

#include "control/schema_parts.hpp"

namespace ibr::control {

// One of this node's endpoints, and what a host is called there.
struct RailItem {
    static constexpr std::string_view type_name = "rail";
    End destination; // as in the request
    End address;
    std::string port;
    Gid sgid;
    Pkey pkey;
    JSON_FIELDS(destination, address, port, sgid, pkey)
};

struct RailsCommand {
    static constexpr CommandInfo info{.name = "rails"};
    using Item = std::variant<UnknownItem, RailItem>;
    using Result = EmptyResult;

    Destinations destinations;
    JSON_FIELDS(destinations)
};

} // namespace ibr::control
