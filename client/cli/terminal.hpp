// SPDX-License-Identifier: MIT
// Output for people. Every function but print() makes its text printable first.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace ibr::cli {

enum class Style : uint8_t { plain, bold, faint, good, warning, bad };

// Whether standard output is a terminal whose user has not declined colour.
bool wants_colour();
std::string styled(std::string_view text, Style style, bool colour = wants_colour());

// These two throw Failure if standard output cannot be written. The text goes out as it is.
void print(std::string_view text);
void flush_output();

void print_line(std::string_view text, Style style = Style::plain);
void complain(std::string_view text);

struct Cell {
    Cell(std::string content, Style look = Style::plain) : text(std::move(content)), style(look) {}
    Cell(const char* content, Style look = Style::plain) : text(content), style(look) {}

    std::string text;
    Style style;
};

class TextTable {
public:
    // One letter for each column: l or r for its alignment.
    explicit TextTable(std::string alignment, std::string indent = {})
        : alignment_(std::move(alignment)), indent_(std::move(indent)), widths_(alignment_.size())
    {
    }

    void add_heading(const std::vector<const char*>& names);
    void add(std::vector<Cell> row);
    [[nodiscard]] size_t size() const { return rows_.size(); }
    [[nodiscard]] std::string render(bool colour = wants_colour()) const;

private:
    std::string alignment_;
    std::string indent_;
    std::vector<size_t> widths_;
    std::vector<std::vector<Cell>> rows_;
};

// Drawn on standard error if that is a terminal, and wiped at the end.
class ProgressBar {
public:
    explicit ProgressBar(bool wanted);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    void show(size_t done, size_t total);

private:
    bool enabled_;
    bool drawn_ = false;
    std::chrono::steady_clock::time_point next_draw_{};
};

// "412 us", "2.5 s", "3 h 20 min".
std::string duration_text(double seconds);
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

} // namespace ibr::cli
