// SPDX-License-Identifier: MIT
// Expands the brackets of Slurm and ClusterShell, as in "rack[1-2]n[01-16/2,20]-ib".
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ibr::cli {

inline constexpr char decimal_digits[] = "0123456789";
inline constexpr size_t max_host_digits = 18;

// Whether the text is a decimal number that brackets can hold, and the value of one that is.
bool is_host_number(std::string_view text);
uint64_t host_number(std::string_view text);

// These throw the Failure for a bad host list. The second quotes the text before its problem.
[[noreturn]] void refuse_hosts(const std::string& message);
[[noreturn]] void refuse_hosts(std::string_view text, std::string_view problem);

class HostPattern {
public:
    // The text must outlive the pattern. Throws Failure.
    explicit HostPattern(std::string_view text);

    // The count stops at too_many, so it cannot overflow.
    [[nodiscard]] uint64_t count(uint64_t too_many) const;
    void expand(const std::function<void(std::string)>& add) const { expand(0, {}, add); }

private:
    struct Range {
        uint64_t first = 0;
        uint64_t last = 0;
        uint64_t step = 1;
        size_t width = 0;
    };

    // Some text, and the numbers in the brackets after it, if any.
    struct Part {
        std::string_view text;
        std::vector<Range> ranges;
    };

    static Range parse_range(std::string_view text);
    void expand(size_t index, const std::string& prefix,
                const std::function<void(std::string)>& add) const;

    std::vector<Part> parts_;
};

} // namespace ibr::cli
