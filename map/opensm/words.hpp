// SPDX-License-Identifier: MIT
// Splits OpenSM's texts into words, and decides which words are safe to publish.
//
// The daemon's own readers forgive more than OpenSM does, so they would not see what it sees.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibr::opensm {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
inline constexpr std::string_view white_space = " \t\n\v\f\r";

std::string_view trimmed(std::string_view text);

// Keeps the empty pieces.
std::vector<std::string_view> pieces(std::string_view text, char separator);

std::vector<std::string_view> words(std::string_view text,
                                    std::string_view separators = white_space);

// Whether a word is in a list that blanks divide.
bool is_among(std::string_view word, std::string_view list);

// The name of an option or an engine, for an objection. A typing mistake can join a key to a name,
// or put it in a name's place, so whatever might hold one is left out.
std::string shown_name(std::string_view name);

} // namespace ibr::opensm
