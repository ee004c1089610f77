// SPDX-License-Identifier: MIT
// The `monitor` command, and its items.
#pragma once

#include "control/schema_parts.hpp"

namespace ibr::control {

// What the daemon knows of a connection's other end. The IDs are those of the daemon's namespaces.
struct ClientIds {
    double connected = 0; // when the daemon accepted or inherited the connection
    Omittable<unsigned> uid;
    Omittable<unsigned> pid;          // over a Unix socket
    Omittable<uint64_t> socket_inode; // over TCP
    JSON_FIELDS(connected, uid, pid, socket_inode)
};

struct StartItem {
    static constexpr std::string_view type_name = "start";
    double time = 0;             // in seconds since 1970
    Omittable<ClientIds> client; // the monitor itself
    JSON_FIELDS(time, client)
};

struct RequestItem {
    static constexpr std::string_view type_name = "request";
    double time = 0;
    std::string from;
    Omittable<bool> left_to_kernel;
    Inline<Lookup> lookup;
    Omittable<ClientIds> client; // only for those who may see it
    JSON_FIELDS(time, from, left_to_kernel, lookup, client)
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
