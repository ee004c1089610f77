// SPDX-License-Identifier: MIT
// The line of a request.
#include "request.hpp"

namespace ibr::control {
namespace {

constexpr int max_request_depth = 2;

json::Value parse_request_object(std::string_view line)
try {
    if (line.size() >= max_request_size)
        throw Refusal("bad_request", fmt::format("a request must be one line of at most {} bytes",
                                                 max_request_size));
    json::Value request = json::Value::parse(line, max_request_depth);
    if (!request.is_object())
        throw Refusal("bad_request", "a request must be a JSON object on one line");
    return request;
} catch (const json::NestedTooDeeply&) {
    throw Refusal("bad_request", "the request is nested too deeply");
}

// It reports the first fault in the order of the request, and then a missing field.
template <typename Typed>
void read_fields(const json::Value& request, Typed& command)
try {
    for (const std::string& key : request.keys()) {
        bool is_known = key == "version" || key == "command";
        json::for_each_field(command, [&](std::string_view name, auto& field) {
            if (name == key) {
                decode(request[name], field);
                is_known = true;
            }
        });
        // If a misspelt filter were passed over, `flush` would drop everything.
        if (!is_known)
            throw Refusal("bad_request",
                          fmt::format("'{}' has no field '{}'", Typed::info.name, printable(key)));
    }
    decode(request, command);
} catch (const json::FieldError& error) {
    throw Refusal("bad_request", error.what());
}

} // namespace

std::string request_line(const Command& command)
{
    json::Writer out;
    out.add("{");
    encode_field(out, "version", version);
    encode_field(out, "command", std::string(info_of(command).name));
    out.add_fields_of(json::to_text(command));
    out.close('}');
    return out.take();
}

Command parse_request(std::string_view line)
{
    const json::Value request = parse_request_object(line);
    if (request["version"].as_double() != version)
        throw Refusal("bad_version", fmt::format("'version' must be {}", version));
    const std::string name = request["command"].as_string().value_or("");
    for (Command& command : all_commands()) {
        if (info_of(command).name == name) {
            std::visit([&](auto& typed) { read_fields(request, typed); }, command);
            return std::move(command);
        }
    }
    throw Refusal("unknown_command",
                  fmt::format("the daemon has no command '{}'", printable(name)));
}

std::vector<Command> all_commands()
{
    return []<typename... Typed>(const std::variant<Typed...>&) {
        return std::vector<Command>{Typed{}...};
    }(Command{});
}

const CommandInfo& info_of(const Command& command)
{
    return *std::visit([]<typename Typed>(const Typed&) { return &Typed::info; }, command);
}

bool needs_privilege(const Command& command)
{
    // Other users have no way to ask the SA about other nodes, and must not gain one here.
    if (const auto* explain = std::get_if<ExplainCommand>(&command); explain && explain->from)
        return true;
    const Access access = info_of(command).access;
    return access == Access::privileged ||
           (access == Access::privileged_to_set_fields && json::to_text(command) != "{}");
}

std::vector<std::string> ports_named_in(const Command& command)
{
    const auto ports_of = [](const auto& typed) {
        if constexpr (requires { typed.ports; })
            return typed.ports.value_or(PortNames{}).names;
        else
            return std::vector<std::string>();
    };
    return std::visit(ports_of, command);
}

bool covers(const Omittable<PortNames>& ports, const std::string& port)
{
    return !ports || std::ranges::count(ports->names, port) > 0;
}

} // namespace ibr::control
