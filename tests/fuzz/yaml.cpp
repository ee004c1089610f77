// SPDX-License-Identifier: MIT
// Fuzzes the YAML reader.
#include "config_checks.hpp"

using namespace ibr;
using namespace ibr::config;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Config config;
    const auto read = [&](std::istream& input, Warnings& /*warnings*/) {
        read_yaml(input, "/etc/fuzz", config);
    };
    if (read_checked(data, size, read))
        require_round_trip(config);
    return 0;
}
