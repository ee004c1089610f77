// SPDX-License-Identifier: MIT
// Text as editors save it, turned into clean lines and fields in bounded memory.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibr::config {

inline constexpr std::string_view no_break_space = "\xc2\xa0";

// Reads UTF-8, or UTF-16 with a byte order mark, with any of the three line ends.
class TextReader {
public:
    TextReader(std::istream& input, std::string_view file) : input_(input), file_(file) {}

    // Appends the next piece as UTF-8 with \n line ends; false at the end. Throws Error.
    bool append_to(std::string& text);

private:
    enum class Encoding : uint8_t { unknown, utf8, utf16_little, utf16_big };

    void detect_encoding();
    void decode_utf16();
    void unify_line_ends();

    std::istream& input_;
    std::string file_;
    std::string piece_;
    Encoding encoding_ = Encoding::unknown;
    bool after_return_ = false;
};

class LineReader {
public:
    LineReader(std::istream& input, std::string_view file) : text_(input, file), file_(file) {}

    // Valid until the next call. Throws Error for a line so long that this is no text file.
    std::optional<std::string_view> next();
    [[nodiscard]] size_t number() const { return number_; }

private:
    TextReader text_;
    std::string file_;
    std::string buffer_;
    size_t start_ = 0;
    size_t number_ = 0;
};

using Fields = std::vector<std::string_view>;

// The words before any '#'. Blanks divide them, and so do the given separators.
Fields split(std::string_view line, std::string_view separators = {});

} // namespace ibr::config
