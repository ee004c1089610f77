// SPDX-License-Identifier: MIT
// A job that lives through the daemon's restarts: stock rdma_getaddrinfo, again and again, for each
// host in turn. Prints "." for an answer with a route and "-" for one without, and fails at a route
// in another partition than its host's, which is how another request's reply would show.
#include <endian.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { most_lookups = 200000 };

int main(int argc, char** argv)
{
    if (argc < 4 || argc % 2 != 0)
        errx(2, "usage: loop-probe PAUSE_US HOST PKEY [HOST PKEY]...");
    const struct rdma_addrinfo hints = {.ai_qp_type = IBV_QPT_RC, .ai_port_space = RDMA_PS_TCP};
    for (int i = 0; i < most_lookups; i++) {
        char** host = &argv[2 + 2 * i % (argc - 2)];
        struct rdma_addrinfo* entries;
        if (rdma_getaddrinfo(host[0], "7471", &hints, &entries))
            err(1, "rdma_getaddrinfo");
        const struct ibv_path_data* route = entries->ai_route_len ? entries->ai_route : NULL;
        if (route && be16toh(route->path.pkey) != strtol(host[1], NULL, 0))
            errx(1, "P_Key %#x for %s in lookup %d", be16toh(route->path.pkey), host[0], i);
        putchar(route ? '.' : '-');
        fflush(stdout);
        rdma_freeaddrinfo(entries);
        usleep(strtol(argv[1], NULL, 10));
    }
    return 0;
}
