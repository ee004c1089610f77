// SPDX-License-Identifier: MIT
// Strict decimal parsing: no sign, no spaces and no overflow.
#pragma once

#include <cstdint>

namespace ibr::client {

// Consumes the digits at `text`. Returns false if there are none, or they exceed `limit`.
inline bool take_decimal(const char*& text, uint32_t limit, uint32_t& value)
{
    const char* const start = text;
    uint64_t sum = 0;
    for (; *text >= '0' && *text <= '9'; ++text) {
        sum = sum * 10 + static_cast<uint64_t>(*text - '0');
        if (sum > limit)
            return false;
    }
    value = static_cast<uint32_t>(sum);
    return text != start;
}

inline bool parse_decimal(const char* text, uint32_t limit, uint32_t& value)
{
    return take_decimal(text, limit, value) && *text == '\0';
}

} // namespace ibr::client
