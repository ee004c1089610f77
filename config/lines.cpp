// SPDX-License-Identifier: MIT
// Lines and fields of a text file.
#include "lines.hpp"

#include "report.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace ibr::config {
namespace {

constexpr size_t block_size = size_t{64} << 10;
constexpr size_t max_line_length = size_t{1} << 20;
constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

// Presents the input as UTF-8 with LF line ends, one block at a time.
class Utf8Buffer : public std::streambuf {
public:
    Utf8Buffer(std::istream& input, std::string_view file) : input_(input), file_(file) {}

protected:
    int_type underflow() override
    {
        do {
            if (!read_block())
                return traits_type::eof();
            if (std::exchange(is_first_block_, false))
                read_byte_order_mark();
            if (utf16_)
                convert_from_utf16();
            unify_line_ends();
        } while (block_.empty());
        setg(block_.data(), block_.data(), block_.data() + block_.size());
        return traits_type::to_int_type(block_.front());
    }

private:
    bool read_block()
    {
        block_.resize(block_size);
        input_.read(block_.data(), block_size);
        if (input_.bad())
            fail(file_, 0, "cannot be read to its end");
        block_.resize(static_cast<size_t>(input_.gcount()));
        return !block_.empty();
    }

    void read_byte_order_mark()
    {
        if (block_.starts_with(utf8_mark)) {
            block_.erase(0, utf8_mark.size());
        } else if (block_.starts_with("\xff\xfe") || block_.starts_with("\xfe\xff")) {
            iconv_t converter = iconv_open("UTF-8", "UTF-16");
            if (converter == reinterpret_cast<iconv_t>(-1))
                fail(file_, 0, "is in UTF-16, which iconv cannot convert here; save it as UTF-8");
            utf16_.reset(converter);
        }
    }

    void convert_from_utf16()
    {
        unconverted_ += block_;
        block_.resize(2 * unconverted_.size());
        char* in = unconverted_.data();
        char* out = block_.data();
        size_t in_left = unconverted_.size();
        size_t out_left = block_.size();
        // Half of a surrogate pair becomes U+FFFD. Dropping it could spell another valid name.
        while (iconv(utf16_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
               errno == EILSEQ) {
            out = std::copy_n("\xef\xbf\xbd", 3, out);
            out_left -= 3;
            in += 2;
            in_left -= 2;
        }
        block_.resize(block_.size() - out_left);
        unconverted_.erase(0, unconverted_.size() - in_left);
    }

    void unify_line_ends()
    {
        if (!after_return_ && block_.find('\r') == std::string::npos)
            return;
        size_t kept = 0;
        for (const char c : block_) {
            const bool ends_crlf = std::exchange(after_return_, c == '\r') && c == '\n';
            if (!ends_crlf)
                block_[kept++] = c == '\r' ? '\n' : c;
        }
        block_.resize(kept);
    }

    std::istream& input_;
    std::string file_;
    std::string block_;
    std::unique_ptr<void, int (*)(iconv_t)> utf16_{nullptr, iconv_close};
    std::string unconverted_; // the start of a character that ends in the next block
    bool is_first_block_ = true;
    bool after_return_ = false;
};

// The length of the blank that starts the text, or 0. No-break spaces count because they come with
// text from web pages, and byte order marks because they stay behind when files are joined.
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

LineReader::LineReader(std::istream& input, std::string_view file)
    : file_(file), utf8_(std::make_unique<Utf8Buffer>(input, file)), stream_(utf8_.get()),
      line_(std::make_unique_for_overwrite<char[]>(max_line_length + 1))
{
    stream_.exceptions(std::ios::badbit); // passes on the Error that the buffer throws
}

// std::getline has no limit, so a file without line ends would fill the memory.
std::optional<std::string_view> LineReader::next()
{
    stream_.getline(line_.get(), max_line_length + 1);
    const auto count = static_cast<size_t>(stream_.gcount());
    if (count == 0)
        return std::nullopt;
    ++number_;
    if (stream_.fail())
        fail(file_, number_, "this line is longer than 1 MiB; expected a text file");
    return std::string_view(line_.get(), stream_.eof() ? count : count - 1);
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

std::string replace_all(std::string_view text, std::string_view from, std::string_view to)
{
    std::string result;
    for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

} // namespace ibr::config
