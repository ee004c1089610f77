// SPDX-License-Identifier: MIT
#include "address.hpp"
#include "catch.hpp"
#include "path.hpp"
#include "text.hpp"

using namespace ibr;

TEST_CASE("a GID reads the same short, in full and in capitals")
{
    const Gid expected{Gid::link_local_prefix, Guid{0x10001a}};
    CHECK(parse_gid("fe80::10:1a") == expected);
    CHECK(parse_gid("FE80:0000:0000:0000:0000:0000:0010:001A") == expected);
    CHECK(to_string(expected) == "fe80::10:1a");
    CHECK_FALSE(parse_gid("192.0.2.1"));
}

TEST_CASE("names match in any case, and IP addresses are not names")
{
    CHECK(Address::parse("Node7") == Address::parse("node7"));
    CHECK(Address::parse("192.0.2.1")->type() == Address::Type::ipv4);
    CHECK(Address::parse("2001:db8::1")->type() == Address::Type::ipv6);
    CHECK(Address::name(std::string(63, 'n')));
    CHECK_FALSE(Address::name(std::string(64, 'n')));
    CHECK_FALSE(Address::name("two\nlines"));
    CHECK_FALSE(Address::name(""));
}

TEST_CASE("names of every length keep their text and sort by it")
{
    std::vector<std::string> texts;
    for (size_t length = 1; length <= Address::max_name_length; ++length)
        for (const char last : {'a', 'n', 'z'})
            texts.push_back(std::string(length - 1, 'n') + last);
    size_t misordered = 0;
    for (const std::string& one : texts) {
        const Address name = Address::name(one).value();
        CHECK(name.bytes().data() == one);
        for (const std::string& other : texts)
            misordered += (name <=> Address::name(other).value()) != (one <=> other) ? 1 : 0;
    }
    CHECK(misordered == 0);
}

TEST_CASE("MTU and rate codes convert both ways")
{
    CHECK(mtu_bytes(0x84) == 2048);
    CHECK(mtu_code(4096) == 5);
    CHECK(mtu_code(1500) == 0);
    CHECK(rate_mbps(0x83) == 10'000);
    CHECK(rate_code(400'000) == 21);
    CHECK(rate_mbps(0x3f) == 0);
}

TEST_CASE("printable text holds no control characters")
{
    CHECK(printable("a\x1b[2J\n\xff") == R"(a\x1b[2J\x0a\xff)");
    CHECK(printable(printable("\t")) == printable("\t"));
}

TEST_CASE("numbers are read whole and within their range")
{
    CHECK(parse_number("0xFFFF", 0xffff) == 0xffff);
    CHECK(parse_number("8001", 0xffff, 16) == 0x8001);
    CHECK_FALSE(parse_number("65536", 0xffff));
    CHECK_FALSE(parse_number("12a", 0xffff));
    CHECK_FALSE(parse_number("-1", 0xffff));
    CHECK_FALSE(parse_number("", 0xffff));
}
