// SPDX-License-Identifier: MIT
// resolve-cli's host lists and its text for people.
#include "catch.hpp"
#include "commands.hpp"
#include "hostlist.hpp"
#include "terminal.hpp"

#include <sstream>

using namespace ibr::cli;

namespace {

// The hosts, or the reason for refusing them.
std::string expand(const std::string& text)
try {
    HostList list;
    std::istringstream input(text);
    list.read(input, "file");
    const auto hosts = list.hosts();
    return join({hosts.begin(), hosts.end()}, " ");
} catch (const Failure& failure) {
    return failure.what();
}

bool is_refused(const std::string& text, std::string_view reason)
{
    const std::string result = expand(text);
    return result.starts_with("file:") && result.find(reason) != std::string::npos;
}

} // namespace

TEST_CASE("Slurm's host lists")
{
    CHECK(expand("n[1-3,7],login") == "n1 n2 n3 n7 login");
    CHECK(expand("n[08-10,099-100]") == "n08 n09 n10 n099 n100");
    CHECK(expand("n[9-010]") == "n9 n10");
    CHECK(expand("r[1-2]n[1,3]-ib") == "r1n1-ib r1n3-ib r2n1-ib r2n3-ib");
    CHECK(expand("[1-2][0-1]") == "10 11 20 21");
    CHECK(expand("n[2,1-3] N1") == "n2 n1 n3");
    CHECK(expand("lid:7 lid:[8-9] gid:fe80::1 fd00::2") == "lid:7 lid:8 lid:9 gid:fe80::1 fd00::2");
}

TEST_CASE("host files as people and batch systems write them")
{
    CHECK(expand("\xef\xbb\xbf# job\r\n\r\n  a\t b # c\r\nn[1, 3],\r\n\"d\";\"e\"") ==
          "a b n1 n3 d e");
    CHECK(expand("a slots=4 max_slots=8\nb*2\nc:16\nn[1-2]*4\na\n") == "a b c n1 n2");
}

TEST_CASE("each launcher's and batch system's file gives its hosts and nothing else")
{
    for (const char* text : {
             // Open MPI
             "n1 slots = 2\nn2 slots =2 max-slots= 4",
             "n1 cpu=2 count=2 cpu-max=4\nn2 port=2222 username=bob user-name = \"bob\"",
             "bob@n1 slots=2\nbob.smith@n2",
             "n1 slots=2,n2 slots=2",
             "n1 slots= n2 slots=",
             "^n3\nn[1-4]\n^bob@N4 slots=2",
             "rank 0=n1 slot=0:0-2,4\nrank 1 = n2 slot=1:*\nrank 2=bob@n1 slot=0-1:0-3;1:2",
             "// n0\nn1 /* n3\nn4 # */ n2 // n5\n# /* n6",
             // MPICH and Intel MPI
             "n1:2 ifhn=n1-ib binding=user:0,2 user=bob\nn2:2 ifhn = 10.0.0.2",
             "n1:2 binding=map=0,1-3;domain=[0x1,0x2];cell=core\nn2 binding=\"pin=on\"",
             // LSF
             "n1 4 n2 4",
             "n1\t4.0\nn2\t16.0",
             "n1 n1 n2 n2",
             "4*n1 2*n2",
             "4*n1:n2:2*n1",
             "n1 0,1,2 0 1\nn2 4-7",
             "   4 n1\n   4 n2",
             // PBS and Torque
             "n1 np=4 gpus=1 bigmem ib\nn2 np = 4",
             "n1 np=4 n2 np=4",
             "n1/0*4+n2/0",
             "n1/0-3,5+n2/1,3-4+n1/7",
             // Grid Engine
             "n1 4 all.q@n1 UNDEFINED\nn2 4 all.q@n2.example.org <NULL>",
             "n1 4 long@n1 0,0:0,1\nn2 4 long@n2.example.org 0,2",
             "n1 4 n1.q UNDEFINED n2 4 long@n2-eth UNDEFINED",
             "bob@n1 4 bob@n2 4",
         }) {
        INFO(text);
        CHECK(expand(text) == "n1 n2");
    }
    CHECK(expand("n[01-04/2,10-20/7]") == "n01 n03 n10 n17");
    CHECK(expand("n1 4 n11 4 bob@n111 4 rank 4 port 4") == "n1 n11 n111 rank port");
}

TEST_CASE("addresses are not taken for counts")
{
    for (const std::string host : {"fd00::2", "2001::2", "1:2:3:4:5:6:7:8", "::1", "10.0.0.1",
                                   "10-0-0-1", "lid:7", "LID:7", "gid:fe80::2"})
        for (const std::string& text :
             {host, host + " 4", host + "*4", "4*" + host, "bob@" + host + " slots=2"}) {
            INFO(text);
            CHECK(expand("a " + text) == "a " + host);
        }
    CHECK(expand("fd00::[1-2]:5") == "fd00::1:5 fd00::2:5");
    CHECK(expand("7\n8 9") == "7 8 9");
}

TEST_CASE("arguments are read as the file that the shell split")
{
    const auto hosts_of = [](const std::vector<std::string>& arguments) {
        HostList list;
        list.add(arguments);
        return list.hosts();
    };
    const std::deque<std::string> both = {"n1", "n2"};
    CHECK(hosts_of({"n1", "4", "n2", "slots", "=", "4"}) == both);
    CHECK(hosts_of({"n1#first", "n2"}) == both);
    CHECK(hosts_of({"n1 np=4 bigmem # first\nn2 np=4"}) == both);
}

TEST_CASE("what is not supported, or may mean two things, is refused")
{
    const std::pair<const char*, const char*> cases[] = {
        {"@gpu", "is a group"},
        {"n1,@rack:1", "is a group"},
        {"n[1-4]!n2", "set operator"},
        {"n[1-4]&@gpu", "set operator"},
        {"n1!@gpu", "set operator"},
        {"n[1-4]^n[3-5]", "set operator"},
        {"n*", "is not a name"},
        {"n[1-4/0]", "steps of 0"},
        {"rank 0=+n0 slot=0", "relative host"},
        {"n1 host=n2", "known attribute"},
        {"n1 slots 2", "lacks its '='"},
        {"node1,2,3", "'node1,2' may be two hosts"},
        {"n1\n4", "may be a host or a count"},
        {"2\nn1\nn2", "may be a host or a count"},
        {"n1 bigmem np=4", "may be a host or a property"},
        {"n1 np=4 bigmem n2 np=4", "may be a host or a property"},
        {"n1 /* n2", "does not end"},
        {"bob@", "names no host"},
        {"rank 0=", "names no host"},
        {"10.0.0.0/24", "is not a host"},
        {"gid:00:02:c9:03:00:01:23:45", "looks like a GUID"},
    };
    for (const auto& [text, reason] : cases) {
        INFO(text << " gives " << expand(text));
        CHECK(is_refused(text, reason));
    }
}

TEST_CASE("a bad host list is refused with the line and the reason")
{
    CHECK(expand("a\nn[3-1]").starts_with("file:2: "));
    CHECK(is_refused("n[3-1]", "backwards"));
    for (const char* text : {"n[1", "n1]", "n]1[", "n[1[2]]", "n[1-2,m[3]"})
        CHECK(is_refused(text, "pair up"));
    for (const char* text : {"n[a]", "n[1-]", "n[-1]", "n[1-9/]", "n[1/2]", "n[0x1]", "n[1-2-3]",
                             "n[1-9999999999999999999]"})
        CHECK(is_refused(text, "not a number"));
    CHECK(is_refused("n[]", "empty"));
    CHECK(is_refused("./hosts", "--file"));
    CHECK(is_refused(std::string("a\0b", 3), "'a\\x00b' is not"));
    CHECK(is_refused("NodeName=n1", "is not a name"));
    CHECK(is_refused("a\033[1]", "a\\x1b1"));
    CHECK(is_refused(std::string(64, 'n'), "63 characters"));
    CHECK(is_refused(std::string(60, 'n') + "[0001]", "63 characters"));
    CHECK(is_refused("n[0-262144]", "more than 262144"));
    // The product of these is 2 to the 64th.
    CHECK(is_refused("[1-65536][1-65536][1-65536][1-65536]", "more than 262144"));
}

TEST_CASE("folding names the same hosts")
{
    CHECK(fold({"n1", "n2", "n3", "n7", "x", "r1n09-ib", "r1n10-ib"}) ==
          "n[1-3,7],x,r1n[09-10]-ib");
    const std::vector<std::string> awkward = {"n9", "n10", "n011", "n012", "n13", "n0", "n", "7"};
    CHECK(expand(fold(awkward)) == join(awkward, " "));
    CHECK(fold({}).empty());
}

TEST_CASE("a table is aligned with and without colour, and shows text as text")
{
    TextTable table("lrl");
    table.add_heading({"A", "B", "C"});
    table.add({"\033x", {"10", Style::good}, ""});
    CHECK(table.render(false) == "A       B  C\n\\x1bx  10\n");
    CHECK(table.render(true).ends_with("\n\\x1bx  \033[32m10\033[0m\n"));
}

TEST_CASE("durations")
{
    CHECK(duration_text(0) == "0 us");
    CHECK(duration_text(0.2e-6) == "0.2 us");
    CHECK(duration_text(412e-6) == "412 us");
    CHECK(duration_text(999.9e-6) == "1.0 ms");
    CHECK(duration_text(2.5) == "2.5 s");
    CHECK(duration_text(600) == "10 min");
    CHECK(duration_text(12'000) == "3 h 20 min");
    CHECK(duration_text(90'000) == "1 d 1 h");
}
