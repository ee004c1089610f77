// SPDX-License-Identifier: MIT
// The `monitor` command, and its items.
#pragma once

#include "control/schema_parts.hpp"

namespace ibr::control {

struct StartItem {
    static constexpr std::string_view type_name = "start";
    double time = 0; // in seconds since 1970
    JSON_FIELDS(time)
};

struct RequestItem {
    static constexpr std::string_view type_name = "request";
    double time = 0;
    std::string from;
    Omittable<bool> left_to_kernel;
    Inline<Lookup> lookup;
    JSON_FIELDS(time, from, left_to_kernel, lookup)
};

struct EventItem {
    static constexpr std::string_view type_name = "event";
    double time = 0;
    std::string level;
    std::optional<std::string> port;
    std::string text;
    JSON_FIELDS(time, level, port, text)
};

struct LostItem {
    static constexpr std::string_view type_name = "lost";
    double time = 0;
    uint64_t count = 0;
    JSON_FIELDS(time, count)
};

struct MonitorCommand {
    static constexpr CommandInfo info{
        .name = "monitor", .help = "Follow requests and fabric events", .is_endless = true};
    using Item = std::variant<UnknownItem, StartItem, RequestItem, EventItem, LostItem>;
    using Result = EmptyResult;
};

} // namespace ibr::control
