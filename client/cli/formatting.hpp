// SPDX-License-Identifier: MIT
// Prints a command's result as JSON, and words its fields for people. Each command takes both forms
// from one struct, so they cannot disagree.
#pragma once

#include "commands.hpp"
#include "terminal.hpp"

namespace ibr::cli {

struct Problem;

template <typename T>
void print_json(const T& value)
{
    print(json::indent(json::to_text(value)) + '\n');
}

// A number, an identifier or a list of them, as people read it.
template <typename T>
std::string field_text(const T& value)
{
    if constexpr (std::is_floating_point_v<T>) {
        return fmt::format("{:g}", value);
    } else {
        const std::string text = json::to_text(value);
        return text.starts_with('"') ? text.substr(1, text.size() - 2) : text;
    }
}

// An omitted field has no text.
template <typename T>
std::string field_text(const json::Omittable<T>& value)
{
    return value ? field_text(*value) : "";
}

// The name and the text of each field of a struct, in order.
using FieldTexts = std::vector<std::pair<std::string, std::string>>;

template <json::Struct T>
FieldTexts field_texts(const T& object)
{
    FieldTexts texts;
    json::for_each_field(object, [&](std::string_view name, const auto& value) {
        texts.emplace_back(name, field_text(value));
    });
    return texts;
}

// The names of the fields in which two structs of one type differ.
std::vector<std::string> differing_fields(const FieldTexts& one, const FieldTexts& other);

// Such as "dlid 9 -> 12, sl 0 -> 3". A field that only a later daemon has is named without values.
std::string changes_text(const std::vector<std::string>& names, const FieldTexts& before,
                         const FieldTexts& after);

// Says why a lookup failed, and what to try next.
std::string failure_text(const std::string& destination, const Problem& problem);

std::string path_summary(const control::PathFields& path);
std::string pkeys_text(const std::vector<Pkey>& pkeys, std::string_view separator);

} // namespace ibr::cli
