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
    return join({list.hosts().begin(), list.hosts().end()}, " ");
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

TEST_CASE("a bad host list is refused with the line and the reason")
{
    CHECK(expand("a\nn[3-1]").starts_with("file:2: "));
    CHECK(is_refused("n[3-1]", "backwards"));
    for (const char* text : {"n[1", "n1]", "n]1[", "n[1[2]]", "n[1-2,m[3]"})
        CHECK(is_refused(text, "pair up"));
    for (const char* text :
         {"n[a]", "n[1-]", "n[-1]", "n[1-9/2]", "n[0x1]", "n[1-2-3]", "n[1-9999999999999999999]"})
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
