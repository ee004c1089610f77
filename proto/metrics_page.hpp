// SPDX-License-Identifier: MIT
// Builds a page of metrics in Prometheus' text format.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>

namespace ibr {

inline double exact_seconds(std::chrono::nanoseconds duration)
{
    return std::chrono::duration<double>(duration).count();
}

// Returns name="value", with the value escaped.
std::string label(std::string_view name, std::string_view value);

class MetricsPage {
public:
    // Prometheus wants the samples of one family together. add() adds to the family begun last.
    void begin(std::string_view name, std::string_view help);

    template <typename Number>
    void add(const std::string& labels, Number value, std::string_view suffix = {})
    {
        text_ += fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{" + labels + "}",
                             +value);
    }

    std::string take() { return std::move(text_); }

private:
    std::string name_;
    std::string text_;
};

} // namespace ibr
