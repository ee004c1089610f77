// SPDX-License-Identifier: MIT
// ibresolved.yaml, read and written.
#include "endpoints.hpp"
#include "formats.hpp"
#include "report.hpp"
#include "settings.hpp"
#include "text.hpp"
#include "yaml_tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <map>

namespace ibr::config {
namespace {

using Names = std::vector<std::string_view>;
using Kind = Node::Kind;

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
    if (node.kind == Kind::scalar)
        return quote(node.text);
    if (node.kind == Kind::empty)
        return "empty";
    return node.kind == Kind::list ? "a list" : "a set of keys";
}

class Reader {
public:
    Reader(std::string_view file, Config& config) : file_(file), config_(config) {}

    bool read(const Node& root)
    {
        bool has_endpoints = false;
        for (const Entry& entry : entries(root, "the file")) {
            if (entry.key == "endpoints") {
                has_endpoints = entry.value.kind != Kind::empty;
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
        size_t line; // of the key: yaml-cpp places an empty value at whatever comes next
        const Node& value;
    };
    using FirstLines = std::map<std::string, size_t>;

    [[noreturn]] void reject(const Entry& entry, std::string_view allowed) const
    {
        fail(
            file_, entry.line,
            fmt::format("{} cannot be {}; expected {}", entry.key, describe(entry.value), allowed));
    }

    void check_unique(FirstLines& seen, const Entry& entry) const
    {
        if (const auto [first, is_new] = seen.try_emplace(entry.key, entry.line); !is_new)
            fail(file_, entry.line,
                 fmt::format("duplicate key {}; it is already on line {}", quote(entry.key),
                             first->second));
    }

    [[nodiscard]] std::vector<Entry> entries(const Node& map, const std::string& what) const
    {
        if (map.kind != Kind::map && map.kind != Kind::empty)
            reject({what, map.line, map}, "'key: value' lines, with a space after the colon");
        std::vector<Entry> result;
        FirstLines seen;
        for (size_t i = 0; i + 1 < map.children.size(); i += 2) {
            const Node& key = map.children[i];
            if (key.kind != Kind::scalar)
                reject({"a key", key.line, key}, "a word");
            result.push_back({lower_case(key.text), key.line, map.children[i + 1]});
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
        if (entry.value.kind == Kind::map ||
            (entry.value.kind == Kind::list && !setting->takes_list))
            reject(entry, setting->allowed);
        std::string text = entry.value.text;
        for (const Node& item : entry.value.children) {
            if (item.kind == Kind::list || item.kind == Kind::map ||
                !setting->parse(config_, item.text, file_))
                reject({"an item of " + entry.key, item.line, item}, setting->allowed);
            text += " " + item.text;
        }
        if (!setting->parse(config_, text, file_))
            reject(entry, setting->allowed);
    }

    template <typename Value>
    Value value_of(const Entry& entry, std::optional<Value> (*parse)(std::string_view),
                   std::string_view allowed) const
    {
        auto value = parse(entry.value.text);
        if (!value)
            reject(entry, allowed);
        return std::move(*value);
    }

    void read_endpoints(const Entry& list)
    {
        if (list.value.kind != Kind::list)
            reject(list, "a list such as [{device: mlx5_0, addresses: [node1]}]");
        if (list.value.children.size() > max_endpoint_addresses)
            fail(file_, list.line,
                 fmt::format("a node can have {} configured endpoints", max_endpoint_addresses));
        config_.endpoints.clear();
        for (const Node& item : list.value.children)
            if (item.kind != Kind::empty)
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

    // A single address needs no brackets.
    std::vector<Address> read_addresses(const Node& value)
    {
        const bool is_list = value.kind == Kind::list || value.kind == Kind::empty;
        std::vector<Address> addresses;
        for (const Node& item : is_list ? std::span(value.children) : std::span(&value, 1)) {
            if (++address_count_ > max_endpoint_addresses)
                fail(
                    file_, item.line,
                    fmt::format("a node can have {} configured addresses", max_endpoint_addresses));
            addresses.push_back(
                value_of({"an address", item.line, item}, parse_address, allowed_address));
        }
        return addresses;
    }

    std::string_view file_;
    Config& config_;
    FirstLines settings_seen_; // in either spelling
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
    for (const Setting* setting : changed)
        out << std::string(setting->name()) << setting->format(config);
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
    return Reader(file, config).read(read_yaml_tree(input, file));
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
