// SPDX-License-Identifier: MIT
// A host name or an IP address, as requests and files give them.
#pragma once

#include "acm_wire.hpp"

#include <endian.h>

#include <array>
#include <compare>
#include <cstring>
#include <memory>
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

    static Address ipv4(const void* four_bytes) { return {Type::ipv4, four_bytes, 4}; }
    static Address ipv6(const void* sixteen_bytes) { return {Type::ipv6, sixteen_bytes, 16}; }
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

    [[nodiscard]] Type type() const { return type_; }
    [[nodiscard]] bool is_name() const { return type() == Type::name; }
    // Whether it is an IPv6 address in fe80::/10.
    [[nodiscard]] bool is_link_local() const
    {
        return type() == Type::ipv6 && start_[0] == '\xfe' && (start_[1] & 0xc0) == 0x80;
    }
    // AF_INET or AF_INET6; AF_UNSPEC for a name.
    [[nodiscard]] int family() const;
    // A name is followed by a NUL, so data() is a C string.
    [[nodiscard]] std::string_view bytes() const
    {
        return {long_name_ ? long_name_->data() : start_.data(), size_};
    }

    bool operator==(const Address& other) const { return *this <=> other == 0; }
    // By type, and then byte by byte.
    std::strong_ordering operator<=>(const Address& other) const
    {
        if (type_ != other.type_)
            return type_ <=> other.type_;
        for (const size_t offset : {0, 8})
            if (word_at(offset) != other.word_at(offset))
                return word_at(offset) <=> other.word_at(offset);
        return long_name_ || other.long_name_ ? bytes().compare(other.bytes()) <=> 0
                                              : std::strong_ordering::equal;
    }

private:
    Address(Type type, const void* bytes, size_t size)
        : type_(type), size_(static_cast<uint8_t>(size))
    {
        std::memcpy(start_.data(), bytes, std::min(size, start_.size()));
    }

    [[nodiscard]] uint64_t word_at(size_t offset) const
    {
        uint64_t word = 0;
        std::memcpy(&word, &start_[offset], sizeof(word));
        return be64toh(word);
    }

    // Every request copies and compares addresses, so an IP address or a short name is held in
    // place. A std::string would take a library call for each copy.
    std::array<char, 16> start_{}; // the first bytes, padded with zeros
    Type type_;
    uint8_t size_;
    std::shared_ptr<const std::string>
        long_name_; // the whole name, if start_ has no room for its NUL
};

// Safe to print.
std::string to_string(const Address& address);

} // namespace ibr
