// SPDX-License-Identifier: MIT
// Fuzzes the reader of OpenSM's command line. Each line of the input is one argument.
#include "command_line.hpp"
#include "require.hpp"
#include "words.hpp"

using namespace ibr::opensm;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const std::string text(data, data + size);
    const auto lines = pieces(text, '\n');
    const std::vector<std::string> arguments(lines.begin(), lines.end());
    const CommandLine flags = read_command_line(arguments);
    // getopt() keeps a state, which must not last from one reading to the next.
    require(read_command_line({"opensm", "-Q"}) == CommandLine{.qos = true});
    require(read_command_line(arguments) == flags);
    require(!flags.only_prints || flags.unknown.empty());
    return 0;
}
