// SPDX-License-Identifier: MIT
// Parses, stores and prints names and IP addresses.
#include "address.hpp"

#include "text.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace ibr {

std::optional<Address> Address::name(std::string_view text)
{
    const auto is_blank = [](unsigned char c) { return c <= ' ' || c == 0x7f; };
    if (text.empty() || text.size() > max_name_length ||
        std::any_of(text.begin(), text.end(), is_blank))
        return std::nullopt;
    std::string lower = lower_case(text);
    Address address(Type::name, lower.data(), lower.size());
    if (lower.size() >= address.start_.size())
        address.long_name_ = std::make_shared<const std::string>(std::move(lower));
    return address;
}

std::optional<Address> Address::parse_ip(std::string_view text)
{
    if (text.find('\0') != std::string_view::npos)
        return std::nullopt;
    const std::string terminated(text);
    in6_addr bytes{};
    if (inet_pton(AF_INET, terminated.c_str(), &bytes) == 1)
        return ipv4(&bytes);
    if (inet_pton(AF_INET6, terminated.c_str(), &bytes) == 1)
        return ipv6(&bytes);
    return std::nullopt;
}

std::optional<Address> Address::parse(std::string_view text)
{
    const auto ip = parse_ip(text);
    return ip ? ip : name(text);
}

std::optional<Address> Address::from_sockaddr(const sockaddr& address)
{
    if (address.sa_family == AF_INET)
        return ipv4(&reinterpret_cast<const sockaddr_in&>(address).sin_addr);
    if (address.sa_family == AF_INET6)
        return ipv6(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
    return std::nullopt;
}

std::optional<Address> Address::load(Type type, std::span<const uint8_t, acm::address_size> field)
{
    if (type == Type::ipv4)
        return ipv4(field.data());
    if (type == Type::ipv6)
        return ipv6(field.data());
    if (type != Type::name)
        return std::nullopt;
    const auto* text = reinterpret_cast<const char*>(field.data());
    return name({text, strnlen(text, field.size())});
}

void Address::store(std::span<uint8_t, acm::address_size> field) const
{
    std::fill(std::ranges::copy(bytes(), field.begin()).out, field.end(), 0);
}

unsigned Address::to_sockaddr(sockaddr_storage& storage, uint16_t port) const
{
    if (type() == Type::ipv4) {
        sockaddr_in in{.sin_family = AF_INET, .sin_port = htons(port)};
        std::memcpy(&in.sin_addr, start_.data(), sizeof(in.sin_addr));
        std::memcpy(&storage, &in, sizeof(in));
        return sizeof(in);
    }
    sockaddr_in6 in6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&in6.sin6_addr, start_.data(), sizeof(in6.sin6_addr));
    std::memcpy(&storage, &in6, sizeof(in6));
    return sizeof(in6);
}

int Address::family() const
{
    if (is_name())
        return AF_UNSPEC;
    return type() == Type::ipv4 ? AF_INET : AF_INET6;
}

std::string to_string(const Address& address)
{
    if (address.is_name())
        return printable(address.bytes());
    char text[INET6_ADDRSTRLEN];
    return inet_ntop(address.family(), address.bytes().data(), text, sizeof(text));
}

} // namespace ibr
