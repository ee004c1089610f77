// SPDX-License-Identifier: MIT
// Tests the readers of OpenSM's options file, QoS policy and command line.
#include "command_line.hpp"
#include "config_support.hpp"
#include "options_file.hpp"
#include "qos_policy.hpp"
#include "words.hpp"

namespace ibr::opensm {
namespace {

using namespace std::string_literals;
using RangeList = std::vector<fabric::Range>;

CommandLine flags_of(std::string_view line)
{
    const auto arguments = words(line);
    return read_command_line({arguments.begin(), arguments.end()});
}

// The text is on line 3.
QosPolicy with_rule(const std::string& text)
{
    return read_qos_policy("qos-match-rules\nqos-match-rule\n" + text +
                           "\nend-qos-match-rule\nend-qos-match-rules\n");
}

QosPolicy with_ulp(const std::string& text)
{
    return read_qos_policy("qos-ulps\ndefault : 0\n" + text + "\nend-qos-ulps\n");
}

TEST_CASE("OpenSM's options are read with their quotes, comments and repeats")
{
    const std::string text = "guid 0x10\n"
                             "routing_engine lash\n"
                             "\trouting_engine  'ftree, updn' # lash\n"
                             "qos TRUE\n"
                             "qos_policy_file \"/a b\"\n"
                             "partition_config_file (null)\n"
                             "sa_key 010\n"
                             "sa_key 12z\n";
    const Options expected{.guid = 16,
                           .engines = "ftree, updn",
                           .engines_line = 3,
                           .policy_file = "/a b",
                           .qos = true,
                           .sa_key = 8};
    CHECK(read_options(text) == expected);
    CHECK(read_options(config::replaced(text, '\n', "\r\n")) == expected);
    CHECK(read_options("qos true").qos == false);
}

TEST_CASE("an option that upstream lacks is unknown, and so is a plug-in")
{
    using Lines = std::map<std::string, size_t>;
    CHECK(read_options("lmc 2\nar_sl_mask 1\nQOS TRUE\n").unknown ==
          Lines{{"QOS", 3}, {"ar_sl_mask", 2}});
    CHECK(read_options("event_plugin_name x").unknown == Lines{{"event_plugin_name", 1}});
    CHECK(read_options("event_plugin_name (null)").unknown.empty());
}

TEST_CASE("the rest of a long comment is an option, as it is to OpenSM")
{
    CHECK(read_options(std::string(1'022, '#') + "routing_engine lash\n").engines == "lash");
    CHECK(read_options(std::string(1'023, '#') + "routing_engine lash\n").engines.empty());
}

TEST_CASE("options that OpenSM would see otherwise than their author are read with caution")
{
    CHECK(read_options("lmc 0\nqos TRUE\rsa_key 5\r").garbled_line == 2);
    CHECK(read_options(config::as_utf16(u"qos TRUE\n")).garbled_line == 1);
    const std::string mark(byte_order_mark);
    CHECK(read_options(mark + "qos TRUE").qos == true);
    CHECK(read_options(mark + "qos FALSE") == Options{});
    CHECK(read_options(mark + "qos_policy_file /a") == Options{});
}

TEST_CASE("an SL counts as dropped if any table sends it to VL 15")
{
    CHECK(read_options("qos_sl2vl 0,15,2\nqos_swe_sl2vl 0;1;2;0xf;31").dropped_sls == 0b11010);
    CHECK(read_options("qos_sl2vl 15\nqos_sl2vl 0").dropped_sls == 0);
}

TEST_CASE("on a reload, the engine and whatever is left out stay as they were")
{
    const Options start =
        read_options("routing_engine lash\nqos TRUE\nenable_quirks TRUE\nqos_sl2vl 15\nodd 1\n");
    Options options = start;
    options.reload(read_options("routing_engine minhop\n"));
    CHECK(options.dropped_sls == 0);
    options.dropped_sls = 1;
    CHECK(options == start);

    const Options off = read_options("qos FALSE\nenable_quirks FALSE\n");
    options.allow_for(off);
    CHECK(options == start);
    options.reload(off);
    CHECK(options.qos == false);
    CHECK(options.quirks_line == 0U);
}

TEST_CASE("options mean the same wherever they are written, and with their defaults spelled out")
{
    const Options options = read_options("routing_engine updn\nodd 1\n");
    CHECK(options.means_same_as(read_options("odd 1\nqos FALSE\nsa_key 1\nrouting_engine updn")));
    CHECK_FALSE(options.means_same_as(read_options("odd 1\nrouting_engine dnup")));
}

TEST_CASE("a full QoS policy gives the service IDs and classes of its rules")
{
    const std::string text = R"(port-groups
    port-group # no rule uses it
        name: Storage
        port-guid: 0x1, 0x5-0x9
    end-port-group
end-port-groups
qos-levels
    qos-level
        name: DEFAULT
        sl: 1
        mtu-limit: 4
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        use: "no # comment", source: Storage
        service-id: 0x20-0x10, 010
        qos-class : 7-9,11
        pkey: 0x8001
        qos-level-name: DEFAULT
    end-qos-match-rule
end-qos-match-rules
)";
    const QosPolicy expected{{{{8, 8}, {16, 32}}, {{7, 9}, {11, 11}}}};
    CHECK(read_qos_policy(text) == expected);
    CHECK(read_qos_policy(config::replaced(text, '\n', "\r\n")) == expected);
    CHECK(read_qos_policy(std::string(byte_order_mark) + text) == expected);
    CHECK(read_qos_policy("# nothing\n") == QosPolicy{});
}

TEST_CASE("a simple QoS policy gives the service IDs of its protocols")
{
    const std::pair<std::string, RangeList> cases[] = {
        {"sdp : 1", {{0x1'0000, 0x1'ffff}}},
        {"SDP, port-num 1-2,0x10 : 1", {{0x1'0001, 0x1'0002}, {0x1'0010, 0x1'0010}}},
        {"rds:1", {{0x106'48ca, 0x106'48ca}}},
        {"iser : 1", {{0x106'0cbc, 0x106'0cbc}}},
        {"iser, port-num 5 : 1", {{0x106'0005, 0x106'0005}}},
        {"any, service-id 0x6234 : 1", {{0x6234, 0x6234}}},
        {"any, pkey 0x0ABC : 1", {}},
        {"ipoib : 1", {}},
        {"ipoib, pkey 1 : 1", {}},
    };
    for (const auto& [line, ids] : cases) {
        CAPTURE(line);
        CHECK(with_ulp(line) == QosPolicy{{ids}});
    }
}

TEST_CASE("a QoS rule that names ports is found in both syntaxes")
{
    for (const char* line : {"source: A", "destination : A"})
        CHECK(with_rule(line).ports_line == 3);
    for (const char* line : {"srp, target-port-guid 0x1 : 1", "any, target-port-guid 0x1 : 1",
                             "any,source-port-guid 1-2:1", "any, source-target-port-guid 0x1 : 1"})
        CHECK(with_ulp(line).ports_line == 3);
}

TEST_CASE("a QoS policy is unclear wherever a rule could hide")
{
    for (const char* line :
         {"qos-level-name: A source: B", "pkey: 1 service-id: 2", "service-id: 1,\n2", ", 2",
          "service-id: 1 qos-class: 2", "service-id: 0x10000000000000000", "qos-class: 1-2-3",
          "use: \"open", "qos-level-name: A end-qos-match-rule", "vendor-field: 1", "qos-ulps"}) {
        CAPTURE(line);
        CHECK(with_rule(line).unclear_line == 3);
    }
    for (const char* line : {"sdp : 1 rds : 2", "sdp, port-num 65536 : 1", "any : 1", "mpi : 1",
                             "any, qos-class 1 : 1", "any, service-id 1"}) {
        CAPTURE(line);
        CHECK(with_ulp(line).unclear_line == 3);
    }
    CHECK(read_qos_policy("\nqos-ulps\ndefault : 0\n").unclear_line == 2);
    CHECK(read_qos_policy("qos-levels\nqos-level\nsl: one\n").unclear_line == 3);
    CHECK(
        read_qos_policy("qos-setup\nsl2vl-tables\nsl2vl-scope\nsl2vl-table: 0,15\n").unclear_line ==
        4);
}

TEST_CASE("OpenSM's flags are read in each spelling that it takes")
{
    const CommandLine expected{.guid = 0x10,
                               .options_file = "/f",
                               .engines = "updn",
                               .policy_file = "/y",
                               .partition_file = "/p",
                               .qos = true};
    for (const char* line :
         {"opensm -g 10 -F /f -R lash -R updn -Y /y -P /p -Q",
          "opensm -g0x10 -F/f -BQRupdn -Y/y -P/p",
          "opensm --guid=0x10 --config /f --routing_engine updn --qos_policy_file /y --Pconfig /p "
          "--qos",
          "opensm -guid 10 -config /f stray --routing updn --qos_p=/y --Pc /p -qos"}) {
        CAPTURE(line);
        CHECK(flags_of(line) == expected);
    }
    CHECK(flags_of("opensm -f -Q --smkey 5 -- -R lash") == CommandLine{});
    CHECK(read_command_line({}) == CommandLine{});
}

TEST_CASE("a vendor's flag is unknown, and its value is not kept")
{
    CHECK(flags_of("opensm --sa_key=5 --vendor 6 -some_flag").unknown ==
          std::set{"sa_key"s, "some_flag"s, "vendor"s});
    CHECK(flags_of("opensm -c /f").only_prints);
    CHECK(flags_of("opensm --version").only_prints);
    CHECK_FALSE(flags_of("opensm -h --vendor").only_prints);
}

TEST_CASE("a name is shown only if it cannot hold a key")
{
    for (const char* name : {"ar_updn", "torus-2QoS", "m_key_per_port", "qos_sw0_odd"})
        CHECK(shown_name(name) == name);
    for (const char* name : {"7", "0x1", "deadbeef", "sa_key7", "sa_key=7", "odd1234", "a\nb"})
        CHECK(shown_name(name) == "(name not shown)");
}

} // namespace
} // namespace ibr::opensm
