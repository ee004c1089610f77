// SPDX-License-Identifier: MIT
// Fuzzes the hosts file reader.
#include "config_checks.hpp"

using namespace ibr;
using namespace ibr::config;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    std::vector<Host> hosts;
    read_checked(data, size, [&](std::istream& input, Warnings& warnings) {
        hosts = read_hosts(input, "fuzz", warnings);
    });
    const auto key = [](const Host& host) {
        return std::pair(host.address, host.pkey.partition());
    };
    for (size_t i = 0; i < hosts.size(); ++i) {
        require(hosts[i].gid && !hosts[i].gid.is_multicast());
        require(i == 0 || key(hosts[i - 1]) < key(hosts[i]));
    }
    return 0;
}
