// SPDX-License-Identifier: MIT
// Parses the parts of an endpoint, and reads ibacm's address file.
#include "endpoints.hpp"

#include "formats.hpp"
#include "lines.hpp"
#include "report.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibr::config {
namespace {

// A name with this punctuation is a mistake: it comes from another file format, or it is an IP
// address with a mask or a zone.
bool is_plain_word(std::string_view text)
{
    constexpr std::string_view punctuation = "\"',/:;=%[]";
    const auto is_plain = [&](char c) {
        return c > ' ' && c <= '~' && punctuation.find(c) == std::string_view::npos;
    };
    return !text.empty() && text.size() <= Address::max_name_length &&
           std::all_of(text.begin(), text.end(), is_plain);
}

// The endpoint on one line of ibacm's address file, or nothing after a warning.
std::optional<EndpointSetting> parse_line(const Fields& fields, size_t line, Report& report)
{
    if (fields.size() != 4) {
        report.warn(line, "expected 'address device port pkey'; the line is skipped");
        return std::nullopt;
    }
    const auto skip = [&](std::string_view field, std::string_view allowed) {
        report.warn(line, fmt::format("{} is not {}; the line is skipped", quote(field), allowed));
        return std::nullopt;
    };
    const auto address = parse_address(fields[0]);
    if (!address)
        return skip(fields[0], allowed_address);
    const auto device = parse_device(fields[1]);
    if (!device)
        return skip(fields[1], allowed_device);
    const auto port = parse_port(fields[2]);
    if (!port)
        return skip(fields[2], allowed_port);
    const auto pkey = parse_pkey(fields[3]);
    if (!pkey)
        return skip(fields[3], allowed_pkey);
    return EndpointSetting{*device, *port, *pkey, {*address}};
}

} // namespace

std::optional<Address> parse_address(std::string_view text)
{
    if (auto ip = Address::parse_ip(text))
        return ip;
    const bool is_dotted_number = text.find('.') != std::string_view::npos &&
                                  text.find_first_not_of("0123456789.") == std::string_view::npos;
    return is_plain_word(text) && !is_dotted_number ? Address::name(text) : std::nullopt;
}

std::optional<std::string> parse_device(std::string_view text)
{
    return is_plain_word(text) ? std::optional<std::string>(text) : std::nullopt;
}

std::optional<uint8_t> parse_port(std::string_view text)
{
    const auto port = parse_number(text, 254);
    return port > 0U ? std::optional(static_cast<uint8_t>(*port)) : std::nullopt;
}

std::optional<Pkey> parse_pkey(std::string_view text)
{
    if (lower_case(text) == "default")
        return Pkey{};
    const Pkey pkey{static_cast<uint16_t>(parse_number(text, 0xffff, 16).value_or(0))};
    return pkey ? std::optional(pkey) : std::nullopt;
}

void add_endpoint(std::vector<EndpointSetting>& endpoints, const EndpointSetting& added)
{
    auto known = std::find_if(endpoints.begin(), endpoints.end(), [&](const auto& other) {
        return other.port == added.port && other.pkey.partition() == added.pkey.partition() &&
               other.device == added.device;
    });
    if (known == endpoints.end())
        known = endpoints.insert(known, {added.device, added.port, added.pkey});
    auto& addresses = known->addresses;
    for (const auto& address : added.addresses)
        if (std::find(addresses.begin(), addresses.end(), address) == addresses.end())
            addresses.push_back(address);
}

std::vector<EndpointSetting> read_ibacm_addresses(std::istream& input, std::string_view file,
                                                  IpAddresses ip_addresses, Warnings& warnings)
{
    Report report(file, warnings);
    LineReader lines(input, file);
    std::vector<EndpointSetting> endpoints;
    size_t count = 0;
    while (const auto line = lines.next()) {
        const Fields fields = split(*line);
        const auto endpoint =
            fields.empty() ? std::nullopt : parse_line(fields, lines.number(), report);
        if (!endpoint)
            continue;
        if (ip_addresses == IpAddresses::ignored && !endpoint->addresses.front().is_name())
            report.warn(lines.number(),
                        fmt::format("{} is skipped: IP addresses here count only with the option "
                                    "'support_ips_in_addr_cfg 1'",
                                    quote(fields[0])));
        else if (++count > max_endpoint_addresses)
            report.warn(lines.number(),
                        fmt::format("{} is skipped: a node can have {} configured addresses",
                                    quote(fields[0]), max_endpoint_addresses));
        else
            add_endpoint(endpoints, *endpoint);
    }
    report.finish();
    return endpoints;
}

} // namespace ibr::config
