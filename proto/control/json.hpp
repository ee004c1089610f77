// SPDX-License-Identifier: MIT
// Turns plain structs into JSON and back. A struct takes part by naming its members in JSON_FIELDS.
//
//   bool, a number, std::string   the same in JSON
//   std::vector<T>                a list
//   std::optional<T>              T or null
//   Omittable<T>                  T, or no field at all
//   Inline<T>                     the fields of T, in the enclosing object
//   std::variant<Other, T...>     an object whose "type" is T::type_name; else Other
//
// Any other type takes part through overloads of encode() and decode() in this namespace.
// nlohmann's header is slow to compile, so only json.cpp includes it.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

// Names a struct's members in the order of their JSON fields, which get the same names.
// The structured binding fails to compile if a member is left out.
#define JSON_FIELDS(...)                                                                           \
    static constexpr std::string_view field_names = #__VA_ARGS__;                                  \
    auto field_values()                                                                            \
    {                                                                                              \
        return std::tie(__VA_ARGS__);                                                              \
    }                                                                                              \
    auto field_values() const                                                                      \
    {                                                                                              \
        return std::tie(__VA_ARGS__);                                                              \
    }                                                                                              \
    void check_that_every_member_is_named() const                                                  \
    {                                                                                              \
        [[maybe_unused]] const auto& [__VA_ARGS__] = *this;                                        \
    }

namespace ibr::json {

template <typename T>
struct Omittable : std::optional<T> {
    Omittable() = default;
    Omittable(T value) : std::optional<T>(std::in_place, std::move(value)) {}
};

template <typename T>
struct Inline : T {
};

// Any JSON value, as text. It is written as it is.
struct Text {
    std::string text;
};

// A struct with the JSON that it was read from, which may have fields that the struct lacks.
template <typename T>
struct Received {
    T value;
    Text original;
};

// A field is missing or has the wrong type. The message names it, as in 'ports[0].lid'.
class FieldError : public std::runtime_error {
public:
    FieldError(const std::string& field, std::string_view expected, bool is_missing);

    [[nodiscard]] bool is_missing() const { return is_missing_; }
    [[nodiscard]] const std::string& field() const { return field_; }

private:
    std::string field_;
    bool is_missing_;
};

struct NestedTooDeeply : std::exception {};

// A value in a parsed document, or the place where one is missing.
class Value {
public:
    // The value is missing if the text is not JSON. Throws NestedTooDeeply.
    static Value parse(std::string_view text, int max_depth);

    [[nodiscard]] bool exists() const { return node_ != nullptr; }
    [[nodiscard]] bool is_null() const;
    [[nodiscard]] bool is_list() const;
    [[nodiscard]] bool is_object() const;
    // The number of elements or fields. It is 0 for null, and 1 for any other value.
    [[nodiscard]] size_t size() const;
    [[nodiscard]] std::vector<std::string> keys() const;
    [[nodiscard]] Value operator[](std::string_view key) const;
    [[nodiscard]] Value element(size_t index) const;

    // Each gives nothing if the value is missing or has another type.
    [[nodiscard]] std::optional<bool> as_bool() const;
    [[nodiscard]] std::optional<uint64_t> as_unsigned() const;
    [[nodiscard]] std::optional<double> as_double() const;
    [[nodiscard]] std::optional<std::string> as_string() const;
    [[nodiscard]] std::optional<std::string> as_json() const;

    // These throw FieldError, which says that the value must be what is expected.
    [[noreturn]] void reject(std::string_view expected) const;
    template <typename T>
    T require(std::optional<T> converted, std::string_view expected) const
    {
        if (!converted)
            reject(expected);
        return *std::move(converted);
    }

private:
    Value(std::shared_ptr<const void> node, std::string path);

    std::shared_ptr<const void> node_;
    std::string path_;
};

// Collects one line of JSON, and puts in the commas.
class Writer {
public:
    void add(std::string_view json);
    void add_key(std::string_view key);
    void add_fields_of(std::string_view object);
    void close(char bracket) { text_ += bracket; }
    std::string take() { return std::move(text_); }

private:
    std::string text_;
};

// The same JSON on several lines, for people.
std::string indent(std::string_view json);

template <typename T>
concept Struct = std::is_empty_v<T> || requires
{
    T::field_names;
};

// Removes the first name from a list such as "one, two".
std::string_view take_name(std::string_view& names);

// Calls visit(name, member) for each field in order.
template <Struct T, typename Visit>
void for_each_field([[maybe_unused]] T& object, [[maybe_unused]] Visit visit)
{
    if constexpr (!std::is_empty_v<T>) {
        std::string_view names = T::field_names;
        std::apply([&](auto&... members) { (visit(take_name(names), members), ...); },
                   object.field_values());
    }
}

// Writing.

void encode(Writer& out, bool value);
void encode(Writer& out, double value);
void encode(Writer& out, const std::string& value);
void encode(Writer& out, const Text& value);

template <std::unsigned_integral T>
void encode(Writer& out, T value)
{
    out.add(std::to_string(value));
}

template <typename T>
void encode(Writer& out, const std::optional<T>& value)
{
    if (value)
        encode(out, *value);
    else
        out.add("null");
}

template <typename T>
void encode(Writer& out, const std::vector<T>& list)
{
    out.add("[");
    for (const T& element : list)
        encode(out, element);
    out.close(']');
}

template <typename T>
void encode(Writer& out, const Received<T>& received)
{
    encode(out, received.original);
}

template <typename... T>
void encode(Writer& out, const std::variant<T...>& one)
{
    std::visit([&](const auto& value) { encode(out, value); }, one);
}

template <typename T>
std::string to_text(const T& value)
{
    Writer out;
    encode(out, value);
    return out.take();
}

template <typename T>
void encode_field(Writer& out, std::string_view name, const T& value)
{
    out.add_key(name);
    encode(out, value);
}

template <typename T>
void encode_field(Writer& out, std::string_view name, const Omittable<T>& value)
{
    if (value)
        encode_field(out, name, *value);
}

template <typename T>
void encode_field(Writer& out, std::string_view, const Inline<T>& value)
{
    out.add_fields_of(to_text<T>(value));
}

template <Struct T>
void encode(Writer& out, const T& object)
{
    out.add("{");
    if constexpr (requires { T::type_name; })
        encode_field(out, "type", std::string(T::type_name));
    for_each_field(
        object, [&](std::string_view name, const auto& value) { encode_field(out, name, value); });
    out.close('}');
}

// Reading. Each throws FieldError. Fields that a struct lacks are passed over.

void decode(const Value& in, bool& value);
void decode(const Value& in, double& value);
void decode(const Value& in, std::string& value);
void decode(const Value& in, Text& value);

template <typename T>
T read(const Value& in)
{
    T value{};
    decode(in, value);
    return value;
}

template <std::unsigned_integral T>
void decode(const Value& in, T& value)
{
    constexpr uint64_t max = std::numeric_limits<T>::max();
    const auto number = in.as_unsigned();
    if (!number || *number > max)
        in.reject("a whole number from 0 to " + std::to_string(max));
    value = static_cast<T>(*number);
}

template <typename T>
void decode(const Value& in, std::optional<T>& value)
{
    if (!in.is_null())
        value = read<T>(in);
}

template <typename T>
void decode(const Value& in, Omittable<T>& value)
{
    if (in.exists())
        value = read<T>(in);
}

template <typename T>
void decode(const Value& in, std::vector<T>& list)
{
    if (!in.is_list())
        in.reject("a list");
    list.resize(in.size());
    for (size_t i = 0; i < list.size(); ++i)
        decode(in.element(i), list[i]);
}

template <typename T>
void decode(const Value& in, Received<T>& received)
{
    decode(in, received.value);
    decode(in, received.original);
}

template <typename Other, typename... T>
void decode(const Value& in, std::variant<Other, T...>& one)
{
    const auto type = read<std::string>(in["type"]);
    if (!((type == T::type_name && (one = read<T>(in), true)) || ...))
        one = read<Other>(in);
}

template <typename T>
void decode_field(const Value& object, std::string_view name, T& value)
{
    decode(object[name], value);
}

template <typename T>
void decode_field(const Value& object, std::string_view, Inline<T>& value)
{
    decode(object, value);
}

template <Struct T>
void decode(const Value& in, T& object)
{
    if (!in.is_object())
        in.reject("an object");
    for_each_field(object,
                   [&](std::string_view name, auto& value) { decode_field(in, name, value); });
}

} // namespace ibr::json
