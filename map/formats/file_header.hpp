// SPDX-License-Identifier: MIT
// What the lease and the map have in common: how they start, and how they are refused.
#pragma once

#include "serial.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace ibr::fabric {

// Its message says what is wrong, and is meant to follow the file's name and a colon.
class BadFile : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct FileHeader {
    static constexpr size_t size = 12;

    std::string_view kind; // for messages
    uint64_t magic = 0;
    uint32_t version = 0;
    size_t max_file_size = 0;

    void write(serial::Writer& out) const
    {
        out.number(magic, 8);
        out.number(version, 4);
    }

    [[nodiscard]] bool starts(ByteView file) const
    {
        return serial::Reader(file).number<uint64_t>() == magic;
    }

    // Returns the rest of the file. Throws BadFile.
    [[nodiscard]] ByteView skip(ByteView file) const
    {
        if (file.size() < size || !starts(file))
            throw BadFile(fmt::format("it is not a {}", kind));
        if (file.size() > max_file_size)
            throw BadFile(fmt::format("it is larger than a {} may be", kind));
        if (const auto found = serial::Reader(file.subspan(8)).number<uint32_t>(); found != version)
            throw BadFile(
                fmt::format("it has format {}, and this program knows format {}", found, version));
        return file.subspan(size);
    }
};

} // namespace ibr::fabric
