// SPDX-License-Identifier: MIT
// Escapes untrusted text, folds case, and writes and parses numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibr {

// Every byte outside printable ASCII becomes \xNN, so that text from a user, a file or a peer
// cannot act on a terminal, forge a log line or spoil JSON. Applying it twice changes nothing.
std::string printable(std::string_view text);

// Changes only ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

// "1 path", "2 paths".
std::string count_text(size_t count, std::string_view one, std::string_view many = {});

// Parses the whole text as a number of at most `max`. The number is hexadecimal if it starts with
// 0x, and otherwise in the given base.
std::optional<uint64_t> parse_number(std::string_view text, uint64_t max, int base = 10);

} // namespace ibr
