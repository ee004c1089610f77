// SPDX-License-Identifier: MIT
#include "hostlist.hpp"

#include "commands.hpp"
#include "require.hpp"
#include "text.hpp"

#include <sstream>

using namespace ibr;
using namespace ibr::cli;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    // The real limit would let one input take seconds.
    constexpr size_t max_hosts = 512;
    HostList list(max_hosts);
    std::istringstream input(std::string(data, data + size));
    try {
        list.read(input, "fuzz");
    } catch (const Failure&) {
        return 0;
    }
    const std::deque<std::string> hosts = list.hosts();
    require(hosts.size() <= max_hosts);
    for (const std::string& host : hosts)
        require(!host.empty() && host.size() < 64 && printable(host) == host);

    // What warm says has failed can be given to it again.
    HostList again(max_hosts);
    again.add({fold({hosts.begin(), hosts.end()})});
    require(again.hosts() == hosts);
    return 0;
}
