// SPDX-License-Identifier: MIT
// Fetches a bulk reply through the daemon's own channel and codec, and prints each row's LIDs.
// The daemon asks for one path to each port, which on two ports is a single MAD; this asks for all
// that the LMC gives, so that the kernel has to reassemble the reply.
#include "ports.hpp"
#include "sa_port.hpp"

#include <infiniband/sa.h>
#include <infiniband/umad_sa.h>

#include <cstdio>

using namespace ibr;

int main(int argc, char** argv)
try {
    if (argc != 2) {
        std::fputs("usage: bulk-probe DEVICE\n", stderr);
        return 2;
    }
    const PortInfo port = node::read_adapter(argv[1], nullptr).ports.at(0);
    const node::SaPort sa_port(port);

    const PathQuery query{{.sgid = port.gid(), .reversible = true, .pkey = {0xffff}}};
    sa::Mad mad = sa::encode(sa::GetBulkPaths{query}, sa::Tid{1});
    mad.at(offsetof(umad_sa_packet, data) + offsetof(ibv_path_record, reversible_numpath)) = 0xff;
    sa_port.send_query(port, mad, std::chrono::minutes(1));
    if (!sa_port.wait(60'000))
        throw std::runtime_error("the SA does not answer");

    const auto reply = std::get<sa::Reply>(sa_port.receive().what);
    for (const Path& row : std::get<std::vector<Path>>(reply.body))
        std::printf("%u %u\n", raw(row.slid), raw(row.dlid));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
