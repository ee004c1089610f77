// SPDX-License-Identifier: MIT
// A command builds or receives its JSON, and the text is drawn from that, so the two cannot
// disagree. This header is slow to compile; include it in few places.
#pragma once

#include "commands.hpp"
#include "control.hpp"
#include "terminal.hpp"

#include <nlohmann/json.hpp>

namespace ibr::cli {

using Json = nlohmann::ordered_json;

inline std::string dump(const Json& json, int indent = -1)
{
    return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& json)
{
    print(dump(json, 2) + '\n');
}

// A field as people read it.
inline std::string text(const Json& object, const std::string& field)
{
    const Json& value = object.at(field);
    if (value.is_number_float())
        return fmt::format("{:g}", value.get<double>());
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "-" : dump(value);
}

inline std::string duration(const Json& object, const char* field)
{
    return duration_text(object.at(field).get<double>());
}

inline std::string path_summary(const Json& path)
{
    return fmt::format("LID {} -> {}, P_Key {}, SL {}, MTU {}, {} Gb/s", text(path, "slid"),
                       text(path, "dlid"), text(path, "pkey"), text(path, "sl"),
                       text(path, "mtu_bytes"), text(path, "rate_gbps"));
}

// "dlid 9 -> 12, sl 0 -> 3".
inline std::string changes_text(const Json& fields, const Json& before, const Json& after)
{
    std::vector<std::string> changes;
    for (const Json& field : fields) {
        const auto name = field.get<std::string>();
        changes.push_back(fmt::format("{} {} -> {}", name, text(before, name), text(after, name)));
    }
    return join(changes);
}

// The final result of a command on the control socket; its items go to the function.
Json call(const Options& options, const char* command,
          const std::function<void(const Json&)>& item = {});

} // namespace ibr::cli
