// SPDX-License-Identifier: MIT
// A request to the control socket is either typed or refused in printable text.
#include "output.hpp"
#include "require.hpp"

using namespace ibr;
using namespace ibr::control;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    try {
        const Command command = parse_request({reinterpret_cast<const char*>(data), size});
        require(size < max_request_size);
        if (const auto* explain = std::get_if<ExplainCommand>(&command))
            require(explain->destination != End{});
        for (const std::string& port : ports_named_in(command))
            require(printable(port) == port);
    } catch (const Refusal& refusal) {
        std::string line = error_line(refusal);
        require(line.back() == '\n');
        line.pop_back();
        require(printable(line) == line);
    }
    return 0;
}
