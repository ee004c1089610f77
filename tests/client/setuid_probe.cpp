// SPDX-License-Identifier: MIT
// Probes the daemon at the default address. The client is linked in, because the loader would not
// search the build tree for a set-uid program.
#include "client.hpp"

#include <unistd.h>

int main()
{
    static ibr::client::Client client;
    bool ibresolved = false;
    client.open(nullptr);
    // Not exit(): LeakSanitizer cannot inspect a set-uid process.
    _exit(client.probe(ibresolved, ibr::client::now() + std::chrono::minutes{1}));
}
