// SPDX-License-Identifier: MIT
// The table of settings, and the kinds of value that they take.
#include "settings.hpp"

#include "input_file.hpp"
#include "lines.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <climits>
#include <iterator>
#include <sstream>

namespace ibr::config {
namespace {

using namespace std::chrono_literals;
using Text = std::string_view;

// Each kind of value below has allowed(), parse() and format().

struct Boolean {
    static std::string allowed() { return "true or false"; }
    static std::string format(bool value) { return value ? "true" : "false"; }

    static std::optional<bool> parse(Text text, Text /*file*/)
    {
        const std::string word = lower_case(text);
        if (word == "true" || word == "yes" || word == "on")
            return true;
        if (word == "false" || word == "no" || word == "off")
            return false;
        return std::nullopt;
    }
};

struct Number {
    uint64_t min;
    uint64_t max;

    [[nodiscard]] std::string allowed() const
    {
        return fmt::format("a whole number from {} to {}", min, max);
    }
    static std::string format(uint64_t value) { return std::to_string(value); }

    [[nodiscard]] std::optional<uint64_t> parse(Text text, Text /*file*/) const
    {
        const auto value = parse_number(text, max);
        return value >= min ? value : std::nullopt;
    }
};

struct Time {
    static constexpr std::pair<Text, Duration> units[] = {
        {"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}};

    Duration min;
    Duration max;

    [[nodiscard]] std::string allowed() const
    {
        return fmt::format(
            "a duration from {} to {}, as a whole number and a unit (ms, s, m, h, d)", format(min),
            format(max));
    }

    static std::string format(Duration value)
    {
        for (const auto& [name, unit] : units)
            if (value >= unit && value % unit == 0s)
                return fmt::format("{}{}", value / unit, name);
        return "0";
    }

    [[nodiscard]] std::optional<Duration> parse(Text text, Text /*file*/) const
    {
        if (text == "0" && min == 0s)
            return 0s;
        const Text digits = text.substr(0, text.find_first_not_of("0123456789"));
        text.remove_prefix(digits.size());
        std::string suffix = lower_case(replace_all(text, no_break_space, " "));
        suffix.erase(0, suffix.starts_with(' ') ? 1 : 0);
        for (const auto& [name, unit] : units) {
            const auto count = parse_number(digits, static_cast<uint64_t>(max / unit));
            if (name == suffix && count && unit * static_cast<int64_t>(*count) >= min)
                return unit * static_cast<int64_t>(*count);
        }
        return std::nullopt;
    }
};

// One of several words. List them in the order of the field's enumeration.
struct Choice {
    std::vector<Text> words;

    [[nodiscard]] std::string allowed() const
    {
        return fmt::format("one of {}", fmt::join(words, ", "));
    }

    template <typename Enum>
    [[nodiscard]] std::string format(Enum value) const
    {
        return std::string(words[static_cast<size_t>(value)]);
    }

    [[nodiscard]] std::optional<size_t> parse(Text text, Text /*file*/) const
    {
        const auto found = std::find(words.begin(), words.end(), lower_case(text));
        return found == words.end() ? std::nullopt : std::optional<size_t>(found - words.begin());
    }
};

// A quantity for which InfiniBand has a code: an MTU or a rate.
struct Coded {
    unsigned (*value_of)(uint8_t code);
    double scale;
    Text unit;

    [[nodiscard]] std::vector<unsigned> values() const
    {
        std::vector<unsigned> all;
        for (uint8_t code = 0; code == code_of(code); ++code)
            if (value_of(code) != 0)
                all.push_back(value_of(code));
        std::sort(all.begin(), all.end());
        return all;
    }

    [[nodiscard]] std::string allowed() const
    {
        std::vector<std::string> words;
        for (const unsigned value : values())
            words.push_back(format(value));
        return fmt::format("one of {} ({})", fmt::join(words, ", "), unit);
    }

    [[nodiscard]] std::string format(unsigned value) const
    {
        return fmt::format("{:g}", value / scale);
    }

    [[nodiscard]] std::optional<unsigned> parse(Text text, Text /*file*/) const
    {
        for (const unsigned value : values())
            if (format(value) == text)
                return value;
        return std::nullopt;
    }
};

struct IpAddress {
    static std::string allowed() { return "an IPv4 or IPv6 address"; }
    static std::string format(const std::string& value) { return value; }

    static std::optional<std::string> parse(Text text, Text /*file*/)
    {
        const auto address = Address::parse_ip(text);
        return address ? std::optional(to_string(*address)) : std::nullopt;
    }
};

struct File {
    static std::string allowed() { return "a file's path, or \"\" for none"; }
    static std::string format(const std::string& value) { return value; }

    static std::optional<std::string> parse(Text text, Text file)
    {
        const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
        if (std::any_of(text.begin(), text.end(), is_control) || text.size() >= PATH_MAX)
            return std::nullopt;
        std::string path = text.empty() ? "" : path_beside(file, text);
        return path.size() < PATH_MAX ? std::optional(std::move(path)) : std::nullopt;
    }
};

struct SocketFolder : File {
    // The longest socket name, with a slash before it and a NUL after it, must still fit.
    static constexpr size_t max_length =
        sizeof(sockaddr_un::sun_path) - 1 -
        std::max(sizeof(acm::control_file), sizeof(acm::tool_socket_file));

    static std::string allowed()
    {
        return fmt::format("a folder whose absolute path has at most {} bytes, because the path "
                           "of a Unix socket inside it is limited",
                           max_length);
    }

    static std::optional<std::string> parse(Text text, Text file)
    {
        const auto path = File::parse(text, file);
        return path && !path->empty() && path->size() <= max_length ? path : std::nullopt;
    }
};

struct Folder : File {
    static std::string allowed() { return "a folder's path"; }

    static std::optional<std::string> parse(Text text, Text file)
    {
        return text.empty() ? std::nullopt : File::parse(text, file);
    }
};

// Words with spaces or commas between them. The YAML reader joins a list's items with spaces.
struct List {
    static std::vector<std::string> words_of(Text text)
    {
        std::string spaced = replace_all(text, no_break_space, " ");
        std::replace(spaced.begin(), spaced.end(), ',', ' ');
        std::istringstream words(spaced);
        return {std::istream_iterator<std::string>(words), {}};
    }

    static bool is_ascii(const std::string& word)
    {
        return std::ranges::all_of(word, [](char c) { return c > ' ' && c < 0x7f; });
    }
};

struct Patterns : List {
    static constexpr size_t max_count = 256;

    static std::string allowed()
    {
        return fmt::format("up to {} patterns for devices or ports, such as [mlx5_2, \"mlx4_*:2\"]",
                           max_count);
    }
    static std::string format(const PortPatterns& value)
    {
        return fmt::format("{}", fmt::join(value.patterns, ", "));
    }

    static std::optional<PortPatterns> parse(Text text, Text /*file*/)
    {
        PortPatterns value{words_of(text)};
        const auto is_plausible = [](const std::string& pattern) {
            return is_ascii(pattern) &&
                   std::ranges::count(pattern, '[') == std::ranges::count(pattern, ']') &&
                   pattern.find('/') == std::string::npos && pattern.front() != ':' &&
                   pattern.back() != ':';
        };
        return value.patterns.size() <= max_count &&
                       std::ranges::all_of(value.patterns, is_plausible)
                   ? std::optional(std::move(value))
                   : std::nullopt;
    }
};

// A URL may hold a password, and a private key may be pasted in place of a public one.
struct SecretList : List {};

struct Urls : SecretList {
    static constexpr size_t max_count = 64;

    static std::string allowed()
    {
        return fmt::format("up to {} URLs of folders, each starting with http://, https:// or "
                           "file:///, such as [http://sm1/map, http://sm2/map]",
                           max_count);
    }
    static std::string format(const std::vector<std::string>& urls)
    {
        return fmt::format("{}", fmt::join(urls, ", "));
    }

    static bool is_folder_url(const std::string& url)
    {
        const auto has_scheme = [&](Text scheme) {
            return lower_case(url).starts_with(scheme) && url.size() > scheme.size();
        };
        return is_ascii(url) && url.find_first_of("?#") == std::string::npos &&
               (has_scheme("http://") || has_scheme("https://") || has_scheme("file:///"));
    }

    static std::optional<std::vector<std::string>> parse(Text text, Text /*file*/)
    {
        std::vector<std::string> urls = words_of(text);
        return urls.size() <= max_count && std::ranges::all_of(urls, is_folder_url)
                   ? std::optional(std::move(urls))
                   : std::nullopt;
    }
};

struct PublicKeys : SecretList {
    static constexpr size_t max_count = 16;

    static std::string allowed()
    {
        return fmt::format("up to {} public keys as `ibresolved-map keygen` prints them, each "
                           "\"ed25519:\" and 64 hexadecimal digits",
                           max_count);
    }

    static std::string format(const std::vector<fabric::PublicKey>& keys)
    {
        std::vector<std::string> words;
        std::ranges::transform(keys, std::back_inserter(words), fabric::public_key_text);
        return fmt::format("{}", fmt::join(words, ", "));
    }

    static std::optional<std::vector<fabric::PublicKey>> parse(Text text, Text /*file*/)
    {
        std::vector<fabric::PublicKey> keys;
        for (const std::string& word : words_of(text)) {
            const auto key = fabric::parse_public_key(word);
            if (!key || keys.size() == max_count)
                return std::nullopt;
            keys.push_back(*key);
        }
        return keys;
    }
};

template <typename Field, typename Kind>
Setting setting(Text key, Field field, const Kind& kind)
{
    const auto parse = [=](Config& config, Text text, Text file) {
        const auto value = kind.parse(text, file);
        if (value)
            field(config) = static_cast<std::decay_t<decltype(field(config))>>(*value);
        return value.has_value();
    };
    const auto format = [=](const Config& config) { return kind.format(field(config)); };
    return {key,
            kind.allowed(),
            parse,
            format,
            std::is_base_of_v<List, Kind>,
            std::is_base_of_v<SecretList, Kind>};
}

// FIELD names a member of Config. A pointer to a member could not reach into nested structures.
// NOLINTBEGIN(bugprone-macro-parentheses): a lambda needs none
#define FIELD(member)                                                                              \
    [](auto& config) -> auto&                                                                      \
    {                                                                                              \
        return config.member;                                                                      \
    }
// NOLINTEND(bugprone-macro-parentheses)

std::vector<Setting> make_settings()
{
    const Time timeout{50ms, 60s};
    const Time max_age{1s, 30 * 24h};
    const Time failure_age{0s, 1h};
    // clang-format off
    return {
        setting("server.runtime_dir", FIELD(server.runtime_dir), SocketFolder{}),
        setting("server.tcp", FIELD(server.tcp), Boolean{}),
        setting("server.listen", FIELD(server.listen), IpAddress{}),
        setting("server.port", FIELD(server.port), Number{0, 65'535}),
        setting("server.librdmacm", FIELD(server.librdmacm), Boolean{}),
        setting("server.max_clients", FIELD(server.max_clients), Number{1, 1'000'000}),
        setting("server.timeout", FIELD(policy.request_timeout), timeout),
        setting("server.pid_file", FIELD(server.pid_file), File{}),

        setting("librdmacm.strict", FIELD(policy.librdmacm.strict), Boolean{}),
        setting("librdmacm.route_wait", FIELD(policy.librdmacm.route_wait), Time{0s, 60s}),
        setting("librdmacm.addrinfo_wait", FIELD(policy.librdmacm.addrinfo_wait), Time{0s, 60s}),

        setting("ports.exclude", FIELD(excluded_ports), Patterns{}),

        setting("addresses.hosts_file", FIELD(hosts_file), File{}),
        setting("addresses.max_age", FIELD(policy.addresses.max_age), max_age),
        setting("addresses.failure_age", FIELD(policy.addresses.failure_age), failure_age),
        setting("addresses.neighbours", FIELD(policy.addresses.neighbours), Boolean{}),
        setting("addresses.system_resolver", FIELD(policy.addresses.system_resolver), Boolean{}),

        setting("paths.max_age", FIELD(policy.paths.max_age), max_age),
        setting("paths.failure_age", FIELD(policy.paths.failure_age), failure_age),
        setting("paths.serve_stale", FIELD(policy.paths.serve_stale), Time{0s, 24h}),
        setting("paths.capacity", FIELD(policy.paths.capacity), Number{1, 16'777'216}),
        setting("paths.service_id", FIELD(policy.paths.service_id),
                Choice{{"auto", "always", "never"}}),
        setting("paths.source", FIELD(policy.paths.source), Choice{{"sa", "multicast"}}),
        setting("paths.loopback", FIELD(policy.paths.loopback), Choice{{"local", "sa"}}),
        setting("paths.route_file", FIELD(route_file), File{}),

        setting("sa.timeout", FIELD(policy.sa.timeout), timeout),
        setting("sa.retries", FIELD(policy.sa.retries), Number{0, 20}),
        setting("sa.max_window", FIELD(policy.sa.max_window), Number{2, 1024}),
        setting("sa.notices", FIELD(policy.sa.notices), Boolean{}),
        setting("sa.bulk", FIELD(policy.sa.bulk), Boolean{}),

        setting("multicast.enabled", FIELD(policy.multicast.enabled), Boolean{}),
        setting("multicast.min_mtu", FIELD(policy.multicast.min_mtu),
                Coded{mtu_bytes, 1, "bytes"}),
        setting("multicast.min_rate", FIELD(policy.multicast.min_rate_mbps),
                Coded{rate_mbps, 1000, "Gb/s"}),

        setting("map.urls", FIELD(map.urls), Urls{}),
        setting("map.public_keys", FIELD(map.public_keys), PublicKeys{}),
        setting("map.folder", FIELD(map.folder), Folder{}),
        setting("map.interval", FIELD(map.interval), Time{50ms, 1min}),

        setting("kernel.enabled", FIELD(kernel), Boolean{}),
        setting("shared_table.enabled", FIELD(shared_table), Boolean{}),

        setting("log.level", FIELD(log_level), Choice{{log_level_names.begin(), log_level_names.end()}}),
        setting("log.file", FIELD(log_file), File{}),
    };
    // clang-format on
}

#undef FIELD

} // namespace

std::optional<Duration> parse_duration(std::string_view text, Duration min, Duration max)
{
    return Time{min, max}.parse(text, {});
}

std::string duration_syntax(Duration min, Duration max)
{
    return Time{min, max}.allowed();
}

std::span<const Setting> settings()
{
    static const std::vector<Setting> table = make_settings();
    return table;
}

const Setting* find_setting(std::string_view key)
{
    for (const Setting& setting : settings())
        if (setting.key == key)
            return &setting;
    return nullptr;
}

} // namespace ibr::config
