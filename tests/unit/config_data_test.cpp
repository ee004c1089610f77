// SPDX-License-Identifier: MIT
// Tests reading lines, the hosts file and the route dump.
#include "config_support.hpp"
#include "lines.hpp"

#include <fmt/format.h>

using namespace ibr;
using namespace ibr::config;

namespace {

using Hosts = std::vector<Host>;
using Seeds = std::vector<RouteSeed>;

Hosts hosts(const std::string& text, Warnings& warnings)
{
    std::istringstream input(text);
    return read_hosts(input, "hosts", warnings);
}

Host host(std::string_view name, uint64_t guid, uint16_t pkey = 0)
{
    return {address(name), {Gid::link_local_prefix, Guid{guid}}, {pkey}};
}

Seeds routes(const std::string& text, Warnings& warnings,
             const std::vector<Guid>& ports = {Guid{0xb}})
{
    std::istringstream input(text);
    return read_routes(input, "dump", ports, warnings);
}

const std::string port_a = "Switch 0x000000000000000a, base LID 1, \"leaf #1, left\", port 0\n"
                           "0x0001 : 0  : 4   : 3\n0x0002 : 7  : 4   : 3\n";
const std::string header_b = "Channel Adapter 0x000000000000000b, base LID 2, \"b\", port 1\n"
                             "# LID  : SL : MTU : RATE\n";
const std::string port_c = "Router 0x000000000000000c, base LID 26, \"c\", port 1\n"
                           "0x0001 : 9  : 1   : 2\n0x001A : 9  : 1   : 2\n";
const std::string to_a = "0x0001 : 0  : 4   : 3\n";
const std::string to_c = "0x001A : 1  : 5   : 16\n";
const RouteSeed::Row row_a{Guid{0xa}, Lid{1}, 0, 4, 3};
const RouteSeed::Row row_c{Guid{0xc}, Lid{26}, 1, 5, 16};

Seeds seed_b(std::vector<RouteSeed::Row> rows)
{
    return {{Guid{0xb}, Lid{2}, std::move(rows)}};
}

} // namespace

TEST_CASE("hosts come out sorted and once each, however the file was saved")
{
    const std::string clean = "192.0.2.1 fe80::1 0xaabbcc 0x80\n"
                              "[pkey = 6fff]\nb fe80::3\n[pkey=0x8001]\nb fe80::4\n"
                              "[pkey=1]\nb fe80::4\n[]\nb fe80::2 0xaabbcc\n"
                              "a fe80:0000:0000:0000:0000:0000:0000:000a\n2001:db8::1 fe80::1\n";
    const Hosts expected = {host("a", 0xa),       host("b", 2),         host("b", 4, 0x8001),
                            host("b", 3, 0x6fff), host("192.0.2.1", 1), host("2001:db8::1", 1)};
    auto forms = saved_forms(clean);
    forms.push_back(upper_case(clean));
    for (const auto& text : forms) {
        Warnings warnings;
        CHECK(hosts(text, warnings) == expected);
        CHECK(warnings == Warnings{});
    }
}

TEST_CASE("a bad host is reported and the rest loads")
{
    const std::pair<std::string, const char*> cases[] = {
        {"b", "hosts:2: expected 'address GID"},
        {"b fe80::2 fe80::3", "expected 'address GID"},
        {"b 0x0002c90300012345", "is not a port's GID: it looks like a GUID"},
        {"b 0x2c90300012345", "gives fe80::2:c903:1:2345"},
        {"b 0002C90300012345", "gives fe80::2:c903:1:2345"},
        {"b 0002:c903:0001:2345", "gives fe80::2:c903:1:2345"},
        {"b 00:02:c9:03:00:01:23:45", "gives fe80::2:c903:1:2345"},
        {"b 0:2:c9:3:0:1:23:45", "gives fe80::2:c903:1:2345"},
        {"b 00-02-C9-03-00-01-23-45", "gives fe80::2:c903:1:2345"},
        {"b 00:00:00:00:00:00:00:00", "a GUID of zero"},
        {"b 0xfe800000000000000002c90300012345", "notation; write fe80::2:c903:1:2345"},
        {"b 80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:01:23:45",
         "hardware address; write fe80::2:c903:1:2345"},
        {"b 192.0.2.1", "looks like an IP address"},
        {"b ::ffff:192.0.2.1", "looks like an IP address"},
        {"b 0000:0000:0000:0000:0000:ffff:c000:0201", "looks like an IP address"},
        {"b ::1", "looks like an IP address"},
        {"b fe80::", "its GUID is zero"},
        {"b ff12::1", "it is a multicast GID"},
        {"b node7", "is not a port's GID: write the subnet prefix"},
        {"192.0.2.010 fe80::2", "is not an IPv4 address"},
        {"fe80::1%ib0 fe80::2", "is not an IPv4 address"},
        {"b, fe80::2", "'b,' is not"},
        {"[pkey=zz]\nb fe80::2\n[]", "hosts:2: expected '[pkey=HEX]'"},
        {"[pkey=80\nb fe80::2\n[]", "up to the next section are skipped"},
    };
    for (const auto& [line, message] : cases) {
        Warnings warnings;
        CHECK(hosts("a fe80::1\n" + line + "\nc fe80::3\n", warnings) ==
              Hosts{host("a", 1), host("c", 3)});
        CHECK(only(warnings) == message);
    }
}

TEST_CASE("a GID may have any subnet prefix")
{
    for (const std::string gid : {"fec0:0:0:1:2:c903:1:2345", "2001:db8::2:c903:1:2345", "::10:1",
                                  "::2:c903:1:2345", "0:0:0:1:2:c903:1:2345", "1::10:1"}) {
        Warnings warnings;
        CHECK(hosts("a " + gid, warnings) == Hosts{{address("a"), parse_gid(gid).value()}});
    }
}

TEST_CASE("an address with two GIDs gets neither, nor the GID it has for every partition")
{
    Warnings warnings;
    CHECK(hosts("a fe80::1\nb fe80::5\n[pkey=1]\na fe80::2\n[pkey=8001]\nA fe80::3\n", warnings) ==
          Hosts{host("b", 5)});
    CHECK(only(warnings) == "hosts:6: a has GID fe80::3 here and fe80::2 on line 4");
}

TEST_CASE("warnings are capped, with a count of the rest")
{
    Warnings warnings;
    CHECK(hosts(replaced(std::string(1000, '\n'), '\n', "bad\n") + "a fe80::1", warnings).size() ==
          1);
    REQUIRE(warnings.size() == 21);
    CHECK(warnings.back() == "hosts: warnings not shown: 980");
}

TEST_CASE("lines and line ends that straddle two reads stay whole")
{
    std::string text;
    for (int i = 1; i <= 10'000; ++i)
        text += fmt::format("node{:05} fe80::{:x}\r\n", i, i);
    for (size_t shift = 0; shift < 24; ++shift) {
        Warnings warnings;
        const Hosts found = hosts(std::string(shift, ' ') + text + "bad", warnings);
        REQUIRE(found.size() == 10'000);
        CHECK(found.back() == host("node10000", 10'000));
        CHECK(only(warnings) == "hosts:10001:");
    }
}

TEST_CASE("a UTF-16 character that straddles two reads stays whole")
{
    std::u16string wide;
    std::string expected;
    for (int i = 0; i < 40'000; ++i) {
        wide += u"\U0001f600";
        expected += "\xf0\x9f\x98\x80";
    }
    for (const size_t shift : {0U, 1U}) {
        std::istringstream input(as_utf16(std::u16string(shift, u'x') + wide, true));
        LineReader lines(input, "wide");
        const bool is_whole = lines.next() == std::string(shift, 'x') + expected;
        CHECK(is_whole);
        CHECK_FALSE(lines.next());
    }
}

TEST_CASE("half of a surrogate pair spoils its own line, and does not spell another name")
{
    for (const std::u16string half : {u"\xd83d", u"\xde00"}) {
        Warnings warnings;
        CHECK(hosts(as_utf16(u"a" + half + u"b fe80::1\nc fe80::3\n", true), warnings) ==
              Hosts{host("c", 3)});
        CHECK(only(warnings) == "hosts:1: 'a\\xef\\xbf\\xbdb' is not");
    }
}

TEST_CASE("a file without line ends is refused before it fills the memory")
{
    Warnings warnings;
    CHECK(error_from([&] { hosts(std::string(2 << 20, '\0'), warnings); }) ==
          "hosts:1: this line is longer than 1 MiB");
    const std::string longest(1 << 20, '#');
    CHECK(hosts(longest + "\ra fe80::1\r" + longest, warnings) == Hosts{host("a", 1)});
    CHECK(error_from([&] { hosts("\n#" + longest + "\n", warnings); }) == "hosts:2: this line");
}

TEST_CASE("a port's routes get their GUIDs from headers before and after them")
{
    const std::string clean = port_a + header_b + to_a + "0x0005 : UNREACHABLE\n" + to_c + port_c;
    auto forms = saved_forms(clean);
    forms.push_back(upper_case(clean));
    for (const auto& text : forms) {
        Warnings warnings;
        CHECK(routes(text, warnings) == seed_b({row_a, row_c}));
        CHECK(warnings == Warnings{});
    }
}

TEST_CASE("each port gets its own rows, and one that the dump lacks gets a warning")
{
    Warnings warnings;
    const Seeds seeds =
        routes(port_a + header_b + to_c + port_c, warnings, {Guid{0xa}, Guid{0xb}, Guid{0xd}});
    CHECK(seeds == Seeds{{Guid{0xa}, Lid{1}, {row_a, {Guid{0xb}, Lid{2}, 7, 4, 3}}},
                         {Guid{0xb}, Lid{2}, {row_c}}});
    CHECK(only(warnings) == "no section is for port 0x000000000000000d");
}

TEST_CASE("a bad route is reported and the rest loads")
{
    const std::pair<std::string, const char*> cases[] = {
        {"0x0002 : 0 : 4", "dump:7: expected 'LID : SL : MTU : RATE'"},
        {"0xC000 : 0 : 4 : 3", "is not a unicast LID"},
        {"0x0002 : 16 : 4 : 3", "is not an SL"},
        {"0x0002 : 0 : 6 : 3", "is not an MTU code"},
        {"0x0002 : 0 : 2048 : 3", "is not an MTU code"},
        {"0x0002 : 0 : 4 : 1", "rate codes"},
        {"0x0002 : 0 : 4 : 67", "rate codes"},
        {"0x0002 : 0 : 4 : 3\n0x0002 : 1 : 4 : 3", "dump:8: LID 2 has a different row"},
        {"0x0003 : 0 : 4 : 3", "not the base LID of exactly one header: 1"},
        {"stray text", "dump:7: expected a row, or a header"},
    };
    for (const auto& [line, message] : cases) {
        Warnings warnings;
        CHECK(routes(port_a + header_b + to_a + line + "\n" + to_c + port_c, warnings) ==
              seed_b({row_a, row_c}));
        CHECK(only(warnings) == message);
    }
}

TEST_CASE("the rows under a damaged header are not taken for ours")
{
    Warnings warnings;
    CHECK(routes(port_a + port_c + header_b + to_a + "Swatch 0xd, base LID 4, \"d\", port 0\n" +
                     to_a + to_c,
                 warnings) == seed_b({row_a}));
    CHECK(warnings.size() == 2);
}

TEST_CASE("headers that contradict each other give no path")
{
    const std::string dump = port_a + header_b + to_a + to_c + port_c;
    Warnings warnings;
    CHECK(routes(dump + "Switch 0xd, base LID 26, \"d\", port 0", warnings) == seed_b({row_a}));
    CHECK(routes(dump + "Router 0xc, base LID 27, \"c\", port 1", warnings) == seed_b({row_a}));
    CHECK(routes(dump + "Router 0xc, base LID 1, \"c\", port 1", warnings) == seed_b({}));
    CHECK(routes(dump + "Channel Adapter 0xb, base LID 9, \"b\", port 1", warnings).empty());
    CHECK(Message{warnings.at(0)} == "dump:11: port 0x000000000000000d with LID 26 contradicts");
}
