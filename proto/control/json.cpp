// SPDX-License-Identifier: MIT
// The only file that includes nlohmann's JSON library.
#include "json.hpp"

#include <nlohmann/json.hpp>

namespace ibr::json {
namespace {

using Node = nlohmann::ordered_json;

// A missing value becomes one that has none of JSON's types.
const Node& node_at(const std::shared_ptr<const void>& node)
{
    static const Node missing(Node::value_t::discarded);
    return node ? *static_cast<const Node*>(node.get()) : missing;
}

// The result is ASCII, whatever bytes the strings hold.
std::string dump(const Node& node, int indent = -1)
{
    return node.dump(indent, ' ', true, Node::error_handler_t::replace);
}

} // namespace

FieldError::FieldError(const std::string& field, std::string_view expected, bool is_missing)
    : runtime_error("'" + field + "' must be " + std::string(expected)), field_(field),
      is_missing_(is_missing)
{
}

Value::Value(std::shared_ptr<const void> node, std::string path)
    : node_(std::move(node)), path_(std::move(path))
{
}

Value Value::parse(std::string_view text, int max_depth)
{
    const auto limit_depth = [=](int depth, Node::parse_event_t, Node&) {
        if (depth > max_depth)
            throw NestedTooDeeply();
        return true;
    };
    auto root = std::make_shared<const Node>(Node::parse(text, limit_depth, false));
    // The parser takes a NUL for the end of its input.
    if (root->is_discarded() || text.find('\0') != std::string_view::npos)
        root.reset();
    return {root, ""};
}

bool Value::is_null() const
{
    return node_at(node_).is_null();
}

bool Value::is_list() const
{
    return node_at(node_).is_array();
}

bool Value::is_object() const
{
    return node_at(node_).is_object();
}

size_t Value::size() const
{
    return node_at(node_).size();
}

std::vector<std::string> Value::keys() const
{
    std::vector<std::string> keys;
    for (const auto& field : node_at(node_).items())
        keys.push_back(field.key());
    return keys;
}

Value Value::operator[](std::string_view key) const
{
    const Node& object = node_at(node_);
    const std::string name(key);
    const auto found = object.find(name);
    return {found == object.end() ? nullptr : std::shared_ptr<const void>(node_, &*found),
            path_.empty() ? name : path_ + '.' + name};
}

Value Value::element(size_t index) const
{
    return {{node_, &node_at(node_).at(index)}, path_ + '[' + std::to_string(index) + ']'};
}

std::optional<bool> Value::as_bool() const
{
    const Node& node = node_at(node_);
    return node.is_boolean() ? std::optional(node.get<bool>()) : std::nullopt;
}

std::optional<uint64_t> Value::as_unsigned() const
{
    const Node& node = node_at(node_);
    return node.is_number_unsigned() ? std::optional(node.get<uint64_t>()) : std::nullopt;
}

std::optional<double> Value::as_double() const
{
    const Node& node = node_at(node_);
    return node.is_number() ? std::optional(node.get<double>()) : std::nullopt;
}

std::optional<std::string> Value::as_string() const
{
    const Node& node = node_at(node_);
    return node.is_string() ? std::optional(node.get<std::string>()) : std::nullopt;
}

std::optional<std::string> Value::as_json() const
{
    return exists() ? std::optional(dump(node_at(node_))) : std::nullopt;
}

void Value::reject(std::string_view expected) const
{
    throw FieldError(path_, expected, !exists());
}

void Writer::add(std::string_view json)
{
    if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':')
        text_ += ',';
    text_ += json;
}

void Writer::add_key(std::string_view key)
{
    add("\"");
    text_.append(key).append("\":");
}

void Writer::add_fields_of(std::string_view object)
{
    if (object != "{}")
        add(object.substr(1, object.size() - 2));
}

std::string indent(std::string_view json)
{
    return dump(Node::parse(json), 2);
}

std::string_view take_name(std::string_view& names)
{
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.find_first_not_of(", ", name.size()), names.size()));
    return name;
}

void encode(Writer& out, bool value)
{
    out.add(value ? "true" : "false");
}

void encode(Writer& out, double value)
{
    out.add(dump(value));
}

void encode(Writer& out, const std::string& value)
{
    out.add(dump(value));
}

void encode(Writer& out, const Text& value)
{
    out.add(value.text);
}

void decode(const Value& in, bool& value)
{
    value = in.require(in.as_bool(), "true or false");
}

void decode(const Value& in, double& value)
{
    value = in.require(in.as_double(), "a number");
}

void decode(const Value& in, std::string& value)
{
    value = in.require(in.as_string(), "a string");
}

void decode(const Value& in, Text& value)
{
    value.text = in.require(in.as_json(), "JSON");
}

} // namespace ibr::json
