// SPDX-License-Identifier: MIT
#include "command.hpp"

#include <nlohmann/json.hpp>

namespace ibr::control {
namespace {

using Json = nlohmann::ordered_json;
using Verb = Command::Verb;

constexpr int max_depth = 2;

struct Syntax {
    std::string_view name;
    Verb verb;
    std::array<std::string_view, 5> fields;
};

constexpr std::array<Syntax, 9> commands = {{
    {"status", Verb::status, {"ports"}},
    {"metrics", Verb::metrics, {}},
    {"explain", Verb::explain, {"destination", "source", "pkey", "service_id", "no_cache"}},
    {"cache", Verb::cache, {"ports", "destination", "pkey", "paths", "addresses"}},
    {"monitor", Verb::monitor, {}},
    {"flush", Verb::flush, {"ports", "destination"}},
    {"verify", Verb::verify, {"ports"}},
    {"reload", Verb::reload, {}},
    {"log-level", Verb::log_level, {"level"}},
}};

[[noreturn]] void refuse(std::string_view field, std::string_view expected)
{
    throw Refusal("bad_request", fmt::format("'{}' must be {}", field, expected));
}

std::string text_of(const Json& value)
{
    return value.is_string() ? value.get<std::string>() : std::string();
}

template <typename Value>
Value require(std::optional<Value> value, std::string_view field, std::string_view expected)
{
    if (!value)
        refuse(field, expected);
    return *std::move(value);
}

bool read_flag(std::string_view field, const Json& value)
{
    if (!value.is_boolean())
        refuse(field, "true or false");
    return value.get<bool>();
}

std::vector<std::string> read_ports(const Json& value)
{
    std::vector<std::string> ports;
    for (const Json& item : value) {
        const std::string name = printable(text_of(item));
        if (!value.is_array() || name.empty())
            refuse("ports", "a list of names such as \"mlx5_0:1\"");
        ports.push_back(name.find(':') == std::string::npos ? name + ":1" : name);
    }
    if (ports.empty())
        refuse("ports", "a list of at least one name");
    return ports;
}

void read_field(Command& command, const std::string& field, const Json& value)
{
    const std::string text = text_of(value);
    if (field == "ports") {
        command.ports = read_ports(value);
    } else if (field == "destination") {
        command.destination = require(parse_end(text), field, end_syntax);
    } else if (field == "source") {
        command.source = require(parse_end(text), field, end_syntax);
    } else if (field == "pkey") {
        command.pkey = {static_cast<uint16_t>(parse_number(text, UINT16_MAX).value_or(0))};
        if (!command.pkey)
            refuse(field, "a P_Key in a string, such as \"0xffff\"");
    } else if (field == "service_id") {
        command.service_id = require(parse_number(text, UINT64_MAX), field, "a number in a string");
    } else if (field == "no_cache") {
        command.no_cache = read_flag(field, value);
    } else if (field == "paths") {
        command.paths = read_flag(field, value);
    } else if (field == "addresses") {
        command.addresses = read_flag(field, value);
    } else if (field == "level") {
        command.level = parse_log_level(text);
        if (!command.level)
            refuse(field, "error, warning, info or debug");
    }
}

Json parse_object(std::string_view line)
{
    if (line.size() >= max_request_size)
        throw Refusal("bad_request", fmt::format("a request must be one line of at most {} bytes",
                                                 max_request_size));
    const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
        if (depth > max_depth)
            throw Refusal("bad_request", "the request is nested too deeply");
        return true;
    };
    Json request = Json::parse(line, limit_depth, false);
    // The parser takes a NUL for the end of its input.
    if (!request.is_object() || line.find('\0') != std::string_view::npos)
        throw Refusal("bad_request", "a request must be a JSON object on one line");
    return request;
}

} // namespace

bool Command::covers(const std::string& port) const
{
    return ports.empty() || std::find(ports.begin(), ports.end(), port) != ports.end();
}

Command parse_command(std::string_view line)
{
    Json request = parse_object(line);
    if (request["version"] != version)
        throw Refusal("bad_version", fmt::format("'version' must be {}", version));
    const std::string name = printable(text_of(request["command"]));
    const auto* syntax = std::find_if(commands.begin(), commands.end(),
                                      [&](const Syntax& known) { return known.name == name; });
    if (syntax == commands.end())
        throw Refusal("unknown_command", fmt::format("the daemon has no command '{}'", name));

    Command command{.verb = syntax->verb};
    for (const auto& item : request.items()) {
        const std::string field = printable(item.key());
        if (field == "version" || field == "command")
            continue;
        // To pass over a misspelt filter would be to flush everything.
        if (field.empty() || std::count(syntax->fields.begin(), syntax->fields.end(), field) == 0)
            throw Refusal("bad_request", fmt::format("'{}' has no field '{}'", name, field));
        read_field(command, field, item.value());
    }
    if (command.verb == Verb::explain && command.destination == End{})
        refuse("destination", end_syntax);
    return command;
}

} // namespace ibr::control
