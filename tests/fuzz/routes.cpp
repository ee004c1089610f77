// SPDX-License-Identifier: MIT
// Fuzzes the route dump reader.
#include "config_checks.hpp"

#include <set>

using namespace ibr;
using namespace ibr::config;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const Guid ports[] = {Guid{1}, Guid{0x100003}};
    std::vector<RouteSeed> seeds;
    read_checked(data, size, [&](std::istream& input, Warnings& warnings) {
        seeds = read_routes(input, "fuzz", ports, warnings);
    });
    for (const RouteSeed& seed : seeds) {
        require(is_unicast(seed.lid) && (seed.port == ports[0] || seed.port == ports[1]));
        std::set<Guid> guids;
        std::set<Lid> lids;
        for (const auto& row : seed.rows) {
            require(row.guid != Guid{} && is_unicast(row.lid) && row.sl < 16);
            require(mtu_bytes(row.mtu) != 0 && rate_mbps(row.rate) != 0);
            require(guids.insert(row.guid).second && lids.insert(row.lid).second);
        }
    }
    return 0;
}
