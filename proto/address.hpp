// SPDX-License-Identifier: MIT
// A host name or an IP address, as requests and files give them.
#pragma once

#include "acm_wire.hpp"

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct sockaddr;
struct sockaddr_storage;

namespace ibr {

// Names are kept in lower case, so they match whatever their case.
class Address {
public:
    using Type = acm::RecordType;
    static constexpr size_t max_name_length = acm::address_size - 1;

    static Address ipv4(const void* four_bytes);
    static Address ipv6(const void* sixteen_bytes);
    // Returns nothing if the text is empty, too long, or holds a space or a control character.
    static std::optional<Address> name(std::string_view text);
    static std::optional<Address> parse_ip(std::string_view text);
    // An IP address if the text is one, else a name.
    static std::optional<Address> parse(std::string_view text);
    static std::optional<Address> from_sockaddr(const sockaddr& address);
    // From the 64-byte field of ACM's messages, where bytes after the address are undefined.
    static std::optional<Address> load(Type type,
                                       std::span<const uint8_t, acm::address_size> field);

    void store(std::span<uint8_t, acm::address_size> field) const;
    // For an IP address; returns the length used.
    unsigned to_sockaddr(sockaddr_storage& storage, uint16_t port) const;

    [[nodiscard]] Type type() const { return static_cast<Type>(head_ >> 56); }
    [[nodiscard]] bool is_name() const { return type() == Type::name; }
    // Whether it is an IPv6 address in fe80::/10.
    [[nodiscard]] bool is_link_local() const
    {
        return type() == Type::ipv6 && bytes_[0] == '\xfe' && (bytes_[1] & 0xc0) == 0x80;
    }
    // AF_INET or AF_INET6; AF_UNSPEC for a name.
    [[nodiscard]] int family() const;
    [[nodiscard]] const std::string& bytes() const { return bytes_; }

    bool operator==(const Address&) const = default;
    std::strong_ordering operator<=>(const Address&) const = default;

private:
    Address(Type type, std::string_view bytes);

    // The type, followed by the first seven bytes. Comparing this one word settles most comparisons.
    uint64_t head_;
    std::string bytes_;
};

// Safe to print.
std::string to_string(const Address& address);

} // namespace ibr
