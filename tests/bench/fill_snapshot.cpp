// SPDX-License-Identifier: MIT
// Gives a daemon more paths than ibsim has nodes. In the snapshot that a daemon left, it replaces
// the one cached path by a like entry for each peer.
#include "peers.hpp"
#include "snapshot.hpp"

#include <iterator>

int main(int argc, char** argv)
{
    if (argc != 3)
        errx(2, "usage: bench-fill-snapshot SNAPSHOT PEERS");
    std::ifstream in(argv[1], std::ios::binary);
    auto decoded = ibr::decode_snapshot(ibr::Bytes(std::istreambuf_iterator<char>(in), {}));
    auto* snapshot = std::get_if<ibr::Snapshot>(&decoded);
    if (!snapshot || snapshot->ports.size() != 1 || snapshot->ports[0].paths.size() != 1)
        errx(1, "%s is not a snapshot of one path", argv[1]);

    auto& paths = snapshot->ports[0].paths;
    auto entry = paths.front();
    paths.clear();
    for (const bench::Peer& peer : bench::read_peers(argv[2])) {
        entry.path = ibr::Path::from_wire(peer.path);
        entry.query.dgid = entry.path.dgid;
        paths.push_back(entry);
    }

    const ibr::Bytes bytes = encode(*snapshot);
    std::ofstream out(argv[1], std::ios::binary);
    out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    if (!out.flush())
        errx(1, "cannot write %s", argv[1]);
}
