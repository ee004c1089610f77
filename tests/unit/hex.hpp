// SPDX-License-Identifier: MIT
#pragma once

#include "bytes.hpp"

#include <string>

// Spaces are for the reader.
inline ibr::Bytes from_hex(std::string text)
{
    std::erase(text, ' ');
    ibr::Bytes bytes;
    for (size_t at = 0; at < text.size(); at += 2)
        bytes.push_back(static_cast<uint8_t>(std::stoi(text.substr(at, 2), nullptr, 16)));
    return bytes;
}
