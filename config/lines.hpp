// SPDX-License-Identifier: MIT
// Reads a text file by lines, in bounded memory, and splits a line into fields.
#pragma once

#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibr::config {

inline constexpr std::string_view no_break_space = "\xc2\xa0";

// The input is UTF-8, or UTF-16 with a byte order mark. Its lines may end in LF, CRLF or CR.
class LineReader {
public:
    LineReader(std::istream& input, std::string_view file);

    // The next line in UTF-8, which is valid until the next call. Throws Error if the input cannot
    // be read, or if the line is longer than 1 MiB.
    std::optional<std::string_view> next();
    [[nodiscard]] size_t number() const { return number_; }

private:
    std::string file_;
    std::unique_ptr<std::streambuf> utf8_;
    std::istream stream_;
    std::unique_ptr<char[]> line_;
    size_t number_ = 0;
};

using Fields = std::vector<std::string_view>;

// The words before any '#'. Blanks divide them, and so do the given separators.
Fields split(std::string_view line, std::string_view separators = {});

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

} // namespace ibr::config
