// SPDX-License-Identifier: MIT
// Colours, tables, the progress bar, and the wording of times and counts.
#include "terminal.hpp"

#include "commands.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace ibr::cli {
namespace {

std::string_view variable(const char* name)
{
    const char* value = secure_getenv(name);
    return value ? value : "";
}

bool is_capable_terminal(int fd)
{
    return isatty(fd) != 0 && variable("TERM") != "dumb";
}

[[noreturn]] void fail_to_write()
{
    throw Failure(Exit::failure, "cannot_write",
                  "cannot write the output: " + std::generic_category().message(errno));
}

} // namespace

bool wants_colour()
{
    static const bool wanted = is_capable_terminal(STDOUT_FILENO) && variable("NO_COLOR").empty();
    return wanted;
}

std::string styled(std::string_view text, Style style, bool colour)
{
    constexpr std::array codes = {"", "1", "2", "32", "33", "1;31"};
    if (!colour || style == Style::plain)
        return printable(text);
    return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<size_t>(style)), printable(text));
}

void print(std::string_view text)
{
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
        fail_to_write();
}

void flush_output()
{
    if (std::fflush(stdout) != 0)
        fail_to_write();
}

void print_line(std::string_view text, Style style)
{
    print(styled(text, style) + '\n');
}

void complain(std::string_view text)
{
    flush_output();
    std::fputs(fmt::format("resolve-cli: {}\n", printable(text)).c_str(), stderr);
}

void TextTable::add_heading(const std::vector<const char*>& names)
{
    std::vector<Cell> row;
    row.reserve(names.size());
    for (const char* name : names)
        row.emplace_back(name, Style::bold);
    add(std::move(row));
}

void TextTable::add(std::vector<Cell> row)
{
    for (size_t i = 0; i < row.size(); ++i) {
        row[i].text = printable(row[i].text);
        widths_.at(i) = std::max(widths_.at(i), row[i].text.size());
    }
    while (!row.empty() && row.back().text.empty())
        row.pop_back();
    rows_.push_back(std::move(row));
}

std::string TextTable::render(bool colour) const
{
    std::string text;
    for (const std::vector<Cell>& row : rows_) {
        for (size_t i = 0; i < row.size(); ++i) {
            const size_t padding = widths_[i] - row[i].text.size();
            const bool to_the_right = alignment_[i] == 'r';
            text += i == 0 ? indent_ : "  ";
            text.append(to_the_right ? padding : 0, ' ');
            text += styled(row[i].text, row[i].style, colour);
            text.append(to_the_right || i + 1 == row.size() ? 0 : padding, ' ');
        }
        text += '\n';
    }
    return text;
}

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && is_capable_terminal(STDERR_FILENO)) {}

ProgressBar::~ProgressBar()
{
    if (drawn_)
        std::fputs("\r\033[K", stderr);
}

void ProgressBar::show(size_t done, size_t total)
{
    const auto now = std::chrono::steady_clock::now();
    if (!enabled_ || total == 0 || (now < next_draw_ && done + 1 < total))
        return;
    next_draw_ = now + std::chrono::milliseconds(50);
    drawn_ = true;

    // A line that wraps could not be drawn over.
    constexpr size_t beside_the_bar = 20;
    winsize window{};
    const size_t columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    const size_t width = std::clamp<size_t>(columns, beside_the_bar + 1, 60) - beside_the_bar;
    const std::string bar(std::min(done, total) * width / total, '#');
    std::fputs(fmt::format("\r[{:.<{}}] {}/{}\033[K", bar, width, done, total).c_str(), stderr);
}

std::string duration_text(double seconds)
{
    const auto scaled = [](double value, const char* unit) {
        return fmt::format("{:.{}f} {}", value, value > 0 && value < 9.95 ? 1 : 0, unit);
    };
    if (seconds < 999.5e-6)
        return scaled(seconds * 1e6, "us");
    if (seconds < 0.9995)
        return scaled(seconds * 1e3, "ms");
    if (seconds < 60)
        return scaled(seconds, "s");
    const auto pair = [](uint64_t large, const char* unit, uint64_t small, const char* subunit) {
        return small == 0 ? fmt::format("{} {}", large, unit)
                          : fmt::format("{} {} {} {}", large, unit, small, subunit);
    };
    const auto whole = static_cast<uint64_t>(seconds);
    if (whole < 3'600)
        return pair(whole / 60, "min", whole % 60, "s");
    if (whole < 86'400)
        return pair(whole / 3'600, "h", whole / 60 % 60, "min");
    return pair(whole / 86'400, "d", whole / 3'600 % 24, "h");
}

std::string join(const std::vector<std::string>& words, std::string_view separator)
{
    std::string text;
    for (const std::string& word : words)
        text.append(&word == words.data() ? "" : separator).append(word);
    return text;
}

} // namespace ibr::cli
