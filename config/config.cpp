// SPDX-License-Identifier: MIT
// Decides which files are read, and in what order.
#include "config.hpp"

#include "formats.hpp"
#include "input_file.hpp"
#include "out_of_memory.hpp"
#include "report.hpp"
#include "settings.hpp"

namespace ibr::config {
namespace {

template <typename Read>
auto read_input(const std::string& file, Read read)
try {
    auto input = open_file(file);
    return read(input);
} catch (const std::bad_alloc&) {
    throw out_of_memory_reading(file);
}

// A missing file is not an error even if a flag names it, because ibacm also runs without it.
std::optional<std::string> find_ibacm_file(const std::string& named, const char* usual,
                                           Warnings& warnings)
{
    const std::string file = named.empty() ? usual : named;
    if (file_exists(file))
        return file;
    if (!named.empty())
        Report(file, warnings).warn(0, "no such file; carrying on without it");
    return std::nullopt;
}

IpAddresses load_ibacm_options(const Flags& flags, Config& config, Warnings& warnings)
{
    const auto file = find_ibacm_file(flags.options_file, default_options_file, warnings);
    if (!file)
        return IpAddresses::ignored;
    return read_input(
        *file, [&](auto& input) { return read_ibacm_options(input, *file, config, warnings); });
}

std::vector<EndpointSetting> load_ibacm_addresses(const Flags& flags, IpAddresses ip_addresses,
                                                  Warnings& warnings)
{
    const auto file = find_ibacm_file(flags.address_file, default_address_file, warnings);
    if (!file)
        return {};
    return read_input(*file, [&](auto& input) {
        return read_ibacm_addresses(input, *file, ip_addresses, warnings);
    });
}

// True if the file sets the endpoints.
bool load_yaml(const Flags& flags, Config& config)
{
    if (flags.yaml_file.empty() && !file_exists(default_yaml_file))
        return false;
    const std::string file = flags.yaml_file.empty() ? default_yaml_file : flags.yaml_file;
    return read_input(file, [&](auto& input) { return read_yaml(input, file, config); });
}

void apply_flags(const Flags& flags, Config& config)
{
    const Setting& runtime_dir = *find_setting("server.runtime_dir");
    if (flags.runtime_dir && !runtime_dir.parse(config, *flags.runtime_dir, ""))
        fail("--runtime-dir", 0,
             quote(*flags.runtime_dir) + " cannot be used; expected " + runtime_dir.allowed);
    config.server.port = flags.port.value_or(config.server.port);
    config.log_level = flags.log_level.value_or(config.log_level);
}

} // namespace

Config load(const Flags& flags, Warnings& warnings)
{
    Config config;
    const IpAddresses ip_addresses = load_ibacm_options(flags, config, warnings);
    if (!load_yaml(flags, config))
        config.endpoints = load_ibacm_addresses(flags, ip_addresses, warnings);
    apply_flags(flags, config);
    return config;
}

std::string migrate(const Flags& flags, Warnings& warnings)
{
    Config config;
    const IpAddresses ip_addresses = load_ibacm_options(flags, config, warnings);
    config.endpoints = load_ibacm_addresses(flags, ip_addresses, warnings);
    if (config == Config{})
        return "# ibacm's files change none of ibresolved's defaults.\n";
    return "# The settings of ibacm's files that differ from ibresolved's defaults.\n" +
           write_yaml(config);
}

std::vector<Host> load_hosts(const std::string& file, Warnings& warnings)
{
    return read_input(file, [&](auto& input) { return read_hosts(input, file, warnings); });
}

RouteDump load_routes(const std::string& file, std::span<const Guid> ports, Warnings& warnings)
{
    // Take the age before opening. If the file is replaced in between, its rows then seem older
    // than they are, which is safe.
    const Duration age = file_age(file);
    return {age, read_input(
                     file, [&](auto& input) { return read_routes(input, file, ports, warnings); })};
}

} // namespace ibr::config
