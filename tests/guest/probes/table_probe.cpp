// SPDX-License-Identifier: MIT
// Fetches a table of paths through the daemon's own channel and codec, and prints each row's LIDs.
// The daemon asks for one path to each port, which on two ports is a single MAD; this asks for all
// that the LMC gives, so that the kernel has to reassemble the reply.
#include "port_scan.hpp"
#include "sa_channel.hpp"

#include <infiniband/sa.h>
#include <infiniband/umad_sa.h>

#include <cstdio>

using namespace ibr;

int main(int argc, char** argv)
try {
    if (argc != 2) {
        std::fputs("usage: table-probe DEVICE\n", stderr);
        return 2;
    }
    const PortInfo port = scan_ports(argv[1]).value().at(0);
    EventLoop loop;
    std::optional<sa::Reply> reply;
    SaChannel channel(loop, port, [&](const std::vector<SaChannel::Received>& batch) {
        reply = std::get<sa::Reply>(batch.front().what);
    });

    const PathQuery query{{.sgid = port.gid(), .reversible = true, .pkey = {0xffff}}};
    sa::Mad mad = sa::encode(sa::GetPathTable{query}, sa::Tid{1});
    mad.at(offsetof(umad_sa_packet, data) + offsetof(ibv_path_record, reversible_numpath)) = 0xff;
    channel.send_query(port, mad, std::chrono::minutes(1));
    while (!reply)
        loop.turn([] {});

    for (const Path& row : std::get<std::vector<Path>>(reply->body))
        std::printf("%u %u\n", raw(row.slid), raw(row.dlid));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
