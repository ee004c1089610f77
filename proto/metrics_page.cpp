// SPDX-License-Identifier: MIT
// Writes the headings and the labels of metrics.
#include "metrics_page.hpp"

#include "text.hpp"

namespace ibr {

std::string label(std::string_view name, std::string_view value)
{
    std::string text = fmt::format("{}=\"", name);
    for (const char c : printable(value)) {
        if (c == '"' || c == '\\')
            text += '\\';
        text += c;
    }
    return text + '"';
}

void MetricsPage::begin(std::string_view name, std::string_view help)
{
    const char* type = name.ends_with("_total") ? "counter" : "gauge";
    if (name.ends_with("_duration_seconds"))
        type = "histogram";
    name_ = fmt::format("ibresolved_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
}

} // namespace ibr
