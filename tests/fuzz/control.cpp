// SPDX-License-Identifier: MIT
#include "replies.hpp"
#include "require.hpp"

using namespace ibr;
using namespace ibr::control;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    try {
        const Command command = parse_command({reinterpret_cast<const char*>(data), size});
        require(size < max_request_size);
        require(command.verb != Command::Verb::explain || command.destination != End{});
        require(!command.level || command.verb == Command::Verb::log_level);
        for (const std::string& port : command.ports)
            require(printable(port) == port);
    } catch (const Refusal& refusal) {
        std::string line = reply::error(refusal);
        require(line.back() == '\n');
        line.pop_back();
        require(printable(line) == line);
    }
    return 0;
}
