// SPDX-License-Identifier: MIT
// Errors and warnings about a file. Each names the file and the line, and is safe to print.
#pragma once

#include "config.hpp"

namespace ibr::config {

// A value from a file, quoted and cut short for a message.
std::string quote(std::string_view text);

// Throws Error. Line 0 stands for the whole file.
[[noreturn]] void fail(std::string_view file, size_t line, std::string_view message);

// Collects the warnings about one file. It keeps the first 20, and finish() adds a count of the
// rest.
class Report {
public:
    static constexpr size_t max_warnings = 20;

    Report(std::string_view file, Warnings& warnings) : file_(file), warnings_(warnings) {}

    void warn(size_t line, std::string_view message);
    void finish();

private:
    std::string file_;
    Warnings& warnings_;
    size_t count_ = 0;
};

// The candidate that a misspelt word was most likely meant to be, or nothing if none is near.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

} // namespace ibr::config
