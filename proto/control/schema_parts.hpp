// SPDX-License-Identifier: MIT
// What the commands of the control socket are built from. schema.hpp says how.
#pragma once

#include "control/fields.hpp"

namespace ibr::control {

// Root and the daemon's user are privileged.
enum class Access : uint8_t { anyone, privileged, privileged_to_set_fields };

struct CommandInfo {
    std::string_view name;
    std::string_view help; // empty if resolve-cli has no command of this name
    Access access = Access::anyone;
    // It sends items until the client leaves, so neither end limits its time.
    bool is_endless = false;
    // Otherwise a name in its `ports` field that is no port of this node gets no_such_port.
    bool accepts_unknown_ports = false;
    // If this is set, only one may run at a time, and a second gets this message.
    std::string_view busy_message;
};

struct Option {
    const char* name = ""; // "-k,--pkey", or capitals for a positional argument
    const char* value_name = "";
    const char* help = "";
};

// For a field that the tool fills itself.
inline constexpr Option no_option{};
inline constexpr Option port_option{"-p,--port", "PORT",
                                    "Only this port, such as mlx5_0:1; repeatable"};
inline constexpr Option source_option{"-s,--source", "SOURCE", "Where the path starts"};
inline constexpr Option pkey_option{"-k,--pkey", "P_KEY", "The partition, such as 0x8001"};
inline constexpr Option service_id_option{"--service-id", "ID",
                                          "The service ID, which QoS policies can match"};

// Ends a reply in place of the result.
struct Error {
    std::string code;
    std::string message;
    JSON_FIELDS(code, message)
};

// One line of a reply. It has one of its three fields.
template <typename Result = json::Text, typename Item = json::Text>
struct ReplyLine {
    Omittable<Result> result;
    Omittable<Error> error;
    Omittable<Item> item;
    JSON_FIELDS(result, error, item)
};

struct EmptyResult {};

// An item of a type that only a later daemon knows.
struct UnknownItem {};

// The outcome of one request to the resolver.
struct Lookup {
    std::string destination;
    std::optional<std::string> port;
    std::string outcome;
    bool cached = false;
    bool stale = false;
    std::optional<double> age_seconds;
    double elapsed_seconds = 0;
    std::optional<PathFields> path;
    JSON_FIELDS(destination, port, outcome, cached, stale, age_seconds, elapsed_seconds, path)
};

} // namespace ibr::control
