// SPDX-License-Identifier: MIT
// Fuzzes the reader of ibacm's options.
#include "config_checks.hpp"

using namespace ibr;
using namespace ibr::config;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Config config;
    read_checked(data, size, [&](std::istream& input, Warnings& warnings) {
        read_ibacm_options(input, "/etc/fuzz", config, warnings);
    });
    require_round_trip(config);
    return 0;
}
