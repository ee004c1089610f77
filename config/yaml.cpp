// SPDX-License-Identifier: MIT
// Reads the settings from ibresolved.yaml, and writes them in the same form.
#include "endpoints.hpp"
#include "formats.hpp"
#include "lines.hpp"
#include "report.hpp"
#include "settings.hpp"
#include "text.hpp"
#include "yaml_document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace ibr::config {
namespace {

using Names = std::vector<std::string_view>;
using YAML::Node;

bool contains(const Names& names, std::string_view name)
{
    return std::find(names.begin(), names.end(), name) != names.end();
}

Names top_level_names()
{
    Names names{"endpoints"};
    for (const Setting& setting : settings())
        if (names.back() != setting.section())
            names.push_back(setting.section());
    return names;
}

Names names_in(std::string_view section)
{
    Names names;
    for (const Setting& setting : settings())
        if (setting.section() == section)
            names.push_back(setting.name());
    return names;
}

std::string advice(std::string_view word, const Names& names, std::string_view place)
{
    const auto near = nearest(word, names);
    return fmt::format("{}{} takes {}",
                       near.empty() ? "" : fmt::format("did you mean '{}'? ", near), place,
                       fmt::join(names, ", "));
}

std::string advice_for_key(std::string_view key)
{
    const size_t dot = key.find('.');
    const auto section = key.substr(0, dot);
    const auto name = dot == std::string_view::npos ? key : key.substr(dot + 1);
    const Names siblings = names_in(section);
    if (!siblings.empty())
        return advice(name, siblings, section);
    // A setting that lost its indentation has the right name in the wrong place.
    Names homes;
    for (const Setting& setting : settings())
        if (setting.name() == key)
            homes.push_back(setting.key);
    if (!homes.empty())
        return fmt::format("did you mean '{}'?", fmt::join(homes, "' or '"));
    return advice(section, top_level_names(), "the file");
}

std::string describe(const Node& node)
{
    if (is_null(node))
        return "empty";
    if (node.IsScalar())
        return quote(text_of(node));
    return node.IsSequence() ? "a list" : "a set of keys";
}

class Reader {
public:
    Reader(std::string_view file, Config& config) : file_(file), config_(config) {}

    // True if the file sets the endpoints.
    bool read(const Node& root)
    {
        bool has_endpoints = false;
        for (const Entry& entry : entries(root, "the file")) {
            if (entry.key == "endpoints") {
                has_endpoints = !is_null(entry.value);
                if (has_endpoints)
                    read_endpoints(entry);
            } else if (contains(top_level_names(), entry.key)) {
                for (const Entry& inner : entries(entry.value, entry.key))
                    read_setting({entry.key + "." + inner.key, inner.line, inner.value});
            } else {
                read_setting(entry);
            }
        }
        return has_endpoints;
    }

private:
    struct Entry {
        std::string key;
        size_t line; // the key's, since yaml-cpp gives an empty value the line of what follows it
        Node value;
    };
    using FirstLines = std::map<std::string, size_t>;

    [[noreturn]] void reject(const Entry& entry, const Setting& setting) const
    {
        if (setting.may_hold_secret)
            fail(file_, entry.line,
                 fmt::format("{} is not valid; expected {}", entry.key, setting.allowed));
        reject(entry, setting.allowed);
    }

    [[noreturn]] void reject(const Entry& entry, std::string_view allowed) const
    {
        fail(
            file_, entry.line,
            fmt::format("{} cannot be {}; expected {}", entry.key, describe(entry.value), allowed));
    }

    // yaml-cpp keeps both entries of a repeated key, and reports nothing.
    void check_unique(FirstLines& seen, const Entry& entry) const
    {
        if (const auto [first, is_new] = seen.try_emplace(entry.key, entry.line); !is_new)
            fail(file_, entry.line,
                 fmt::format("duplicate key {}; it is already on line {}", quote(entry.key),
                             first->second));
    }

    [[nodiscard]] std::vector<Entry> entries(const Node& map, const std::string& what) const
    {
        if (!map.IsMap() && !is_null(map))
            reject({what, line_of(map), map}, "'key: value' lines, with a space after the colon");
        std::vector<Entry> result;
        FirstLines seen;
        for (const auto& pair : map) {
            const Node& key = pair.first;
            if (!key.IsScalar())
                reject({"a key", line_of(key), key}, "a word");
            result.push_back({lower_case(text_of(key)), line_of(key), pair.second});
            check_unique(seen, result.back());
        }
        return result;
    }

    void read_setting(const Entry& entry)
    {
        const Setting* setting = find_setting(entry.key);
        if (!setting)
            fail(file_, entry.line,
                 fmt::format("unknown key {}; {}", quote(entry.key), advice_for_key(entry.key)));
        check_unique(settings_seen_, entry);
        if (entry.value.IsMap() || (entry.value.IsSequence() && !setting->takes_list))
            reject(entry, *setting);
        std::string text = text_of(entry.value);
        for (const Node& item : entry.value) {
            if (item.IsSequence() || item.IsMap() || !setting->parse(config_, text_of(item), file_))
                reject({"an item of " + entry.key, line_of(item), item}, *setting);
            text += " " + text_of(item);
        }
        if (!setting->parse(config_, text, file_))
            reject(entry, *setting);
    }

    template <typename Value>
    Value value_of(const Entry& entry, std::optional<Value> (*parse)(std::string_view),
                   std::string_view allowed) const
    {
        auto value = parse(text_of(entry.value));
        if (!value)
            reject(entry, allowed);
        return std::move(*value);
    }

    void read_endpoints(const Entry& list)
    {
        if (!list.value.IsSequence())
            reject(list, "a list such as [{device: mlx5_0, addresses: [node1]}]");
        if (list.value.size() > max_endpoint_addresses)
            fail(file_, list.line,
                 fmt::format("a node can have {} configured endpoints", max_endpoint_addresses));
        config_.endpoints.clear();
        for (const Node& item : list.value)
            if (!is_null(item))
                add_endpoint(config_.endpoints, read_endpoint(item));
    }

    EndpointSetting read_endpoint(const Node& item)
    {
        EndpointSetting endpoint;
        for (const Entry& entry : entries(item, "an endpoint")) {
            if (entry.key == "device")
                endpoint.device = value_of(entry, parse_device, allowed_device);
            else if (entry.key == "port")
                endpoint.port = value_of(entry, parse_port, allowed_port);
            else if (entry.key == "pkey")
                endpoint.pkey = value_of(entry, parse_pkey, allowed_pkey);
            else if (entry.key == "addresses")
                endpoint.addresses = read_addresses(entry.value);
            else
                fail(file_, entry.line,
                     fmt::format("unknown key {}; {}", quote(entry.key),
                                 advice(entry.key, {"device", "port", "pkey", "addresses"},
                                        "an endpoint")));
        }
        return endpoint;
    }

    std::vector<Address> read_addresses(const Node& value)
    {
        // A single address needs no brackets.
        if (!value.IsSequence() && !is_null(value))
            return {read_address(value)};
        std::vector<Address> addresses;
        for (const Node& item : value)
            addresses.push_back(read_address(item));
        return addresses;
    }

    Address read_address(const Node& item)
    {
        if (++address_count_ > max_endpoint_addresses)
            fail(file_, line_of(item),
                 fmt::format("a node can have {} configured addresses", max_endpoint_addresses));
        return value_of({"an address", line_of(item), item}, parse_address, allowed_address);
    }

    std::string_view file_;
    Config& config_;
    FirstLines settings_seen_; // whether they were written nested or dotted
    size_t address_count_ = 0;
};

void write_section(YAML::Emitter& out, std::string_view section, const Config& config)
{
    std::vector<const Setting*> changed;
    for (const Setting& setting : settings())
        if (setting.section() == section && setting.format(config) != setting.format({}))
            changed.push_back(&setting);
    if (changed.empty())
        return;
    out << std::string(section) << YAML::BeginMap;
    for (const Setting* setting : changed) {
        const std::string value = setting->format(config);
        out << std::string(setting->name());
        // Outside quotes, a no-break space could be read back as a blank.
        if (value.find(no_break_space) != std::string::npos)
            out << YAML::DoubleQuoted;
        out << value;
    }
    out << YAML::EndMap;
}

void write_endpoint(YAML::Emitter& out, const EndpointSetting& endpoint)
{
    out << YAML::BeginMap;
    if (!endpoint.device.empty())
        out << "device" << endpoint.device;
    out << "port" << unsigned{endpoint.port};
    out << "pkey" << (endpoint.pkey ? to_string(endpoint.pkey) : "default");
    out << "addresses" << YAML::Flow << YAML::BeginSeq;
    for (const Address& address : endpoint.addresses)
        out << to_string(address);
    out << YAML::EndSeq << YAML::EndMap;
}

} // namespace

bool read_yaml(std::istream& input, std::string_view file, Config& config)
{
    return Reader(file, config).read(load_yaml_document(input, file));
}

std::string write_yaml(const Config& config)
{
    if (config == Config{})
        return "";
    YAML::Emitter out;
    out << YAML::BeginMap;
    for (const auto section : top_level_names())
        write_section(out, section, config);
    if (!config.endpoints.empty()) {
        out << "endpoints" << YAML::BeginSeq;
        for (const EndpointSetting& endpoint : config.endpoints)
            write_endpoint(out, endpoint);
        out << YAML::EndSeq;
    }
    out << YAML::EndMap;
    return std::string(out.c_str()) + '\n';
}

} // namespace ibr::config
