// SPDX-License-Identifier: MIT
#include "lines.hpp"

#include "report.hpp"

#include <utility>

namespace ibr::config {
namespace {

constexpr size_t piece_size = size_t{64} << 10;
constexpr size_t max_line_length = size_t{1} << 20;
constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

void append_utf8(std::string& text, char32_t point)
{
    if (point < 0x80) {
        text += static_cast<char>(point);
        return;
    }
    const int trailing = point < 0x800 ? 1 : 2;
    text += static_cast<char>((trailing == 1 ? 0xc0 : 0xe0) | point >> 6 * trailing);
    for (int i = trailing - 1; i >= 0; --i)
        text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

// Pasting from a web page brings no-break spaces, and joining files brings byte order marks.
size_t blank_length(std::string_view text, std::string_view separators)
{
    const char c = text.front();
    if (c == ' ' || (c >= '\t' && c <= '\r') || separators.find(c) != std::string_view::npos)
        return 1;
    for (const auto blank : {no_break_space, utf8_mark})
        if (c == blank.front() && text.starts_with(blank))
            return blank.size();
    return 0;
}

} // namespace

bool TextReader::append_to(std::string& text)
{
    piece_.resize(piece_size);
    input_.read(piece_.data(), piece_size);
    if (input_.bad())
        fail(file_, 0, "cannot be read to its end");
    piece_.resize(static_cast<size_t>(input_.gcount()));
    if (piece_.empty())
        return false;
    if (encoding_ == Encoding::unknown)
        detect_encoding();
    if (encoding_ != Encoding::utf8)
        decode_utf16();
    unify_line_ends();
    text += piece_;
    return true;
}

void TextReader::detect_encoding()
{
    encoding_ = Encoding::utf8;
    if (piece_.starts_with(utf8_mark)) {
        piece_.erase(0, utf8_mark.size());
    } else if (piece_.starts_with("\xff\xfe") || piece_.starts_with("\xfe\xff")) {
        encoding_ = piece_.front() == '\xff' ? Encoding::utf16_little : Encoding::utf16_big;
        piece_.erase(0, 2);
    }
}

// Surrogates are not paired: what they spell belongs in comments.
void TextReader::decode_utf16()
{
    const size_t high = encoding_ == Encoding::utf16_big ? 0 : 1;
    std::string decoded;
    for (size_t i = 0; i + 1 < piece_.size(); i += 2)
        append_utf8(decoded, static_cast<uint8_t>(piece_[i + high]) << 8 |
                                 static_cast<uint8_t>(piece_[i + 1 - high]));
    piece_ = std::move(decoded);
}

void TextReader::unify_line_ends()
{
    if (!after_return_ && piece_.find('\r') == std::string::npos)
        return;
    size_t kept = 0;
    for (const char c : piece_) {
        const bool ends_crlf = std::exchange(after_return_, c == '\r') && c == '\n';
        if (!ends_crlf)
            piece_[kept++] = c == '\r' ? '\n' : c;
    }
    piece_.resize(kept);
}

std::optional<std::string_view> LineReader::next()
{
    size_t end = buffer_.find('\n', start_);
    while (end == std::string::npos) {
        buffer_.erase(0, std::exchange(start_, 0));
        const size_t searched = buffer_.size();
        if (searched > max_line_length)
            fail(file_, number_ + 1, "this line is longer than 1 MiB; expected a text file");
        if (!text_.append_to(buffer_)) {
            if (buffer_.empty())
                return std::nullopt;
            buffer_ += '\n';
        }
        end = buffer_.find('\n', searched);
    }
    ++number_;
    const size_t start = std::exchange(start_, end + 1);
    return std::string_view(buffer_.data() + start, end - start);
}

Fields split(std::string_view line, std::string_view separators)
{
    Fields fields;
    line = line.substr(0, line.find('#'));
    while (!line.empty()) {
        size_t length = 0;
        while (length < line.size() && blank_length(line.substr(length), separators) == 0)
            ++length;
        if (length > 0)
            fields.push_back(line.substr(0, length));
        line.remove_prefix(length > 0 ? length : blank_length(line, separators));
    }
    return fields;
}

} // namespace ibr::config
