// SPDX-License-Identifier: MIT
// The destinations to ask for, each with the answer that it must get. peers.py writes the file.
#pragma once

#include <arpa/inet.h>
#include <infiniband/sa.h>

#include <cstring>
#include <err.h>
#include <fstream>
#include <vector>

namespace bench {

struct Peer {
    char text[20];
    in_addr ip;
    ibv_path_record path;

    // The count of paths means nothing in an answer, and is zero in the file.
    void check(const ibv_path_record& answer) const
    {
        if (std::memcmp(&answer, &path, sizeof(path)) == 0)
            return;
        ibv_path_record uncounted = answer;
        uncounted.reversible_numpath &= IBV_PATH_RECORD_REVERSIBLE;
        if (std::memcmp(&uncounted, &path, sizeof(path)) != 0)
            errx(1, "%s: a wrong path, with DLID %u for %u", text, ntohs(answer.dlid),
                 ntohs(path.dlid));
    }
};
static_assert(sizeof(Peer) == 88);

inline std::vector<Peer> read_peers(const char* name)
{
    std::ifstream file(name, std::ios::binary);
    std::vector<Peer> peers;
    for (Peer peer{}; file.read(reinterpret_cast<char*>(&peer), sizeof(peer));)
        peers.push_back(peer);
    if (peers.empty())
        errx(1, "%s holds no peers", name);
    return peers;
}

} // namespace bench
