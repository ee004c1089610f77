// SPDX-License-Identifier: MIT
// A job that lives through the daemon's restarts: stock rdma_getaddrinfo, again and again. Prints
// a dot for each answer with a route, and fails at the first without.
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <unistd.h>

enum { most_lookups = 20000, pause_us = 50000 };

int main(int argc, char** argv)
{
    if (argc != 2)
        errx(2, "usage: loop-probe HOST");
    const struct rdma_addrinfo hints = {.ai_qp_type = IBV_QPT_RC, .ai_port_space = RDMA_PS_TCP};
    for (int i = 0; i < most_lookups; i++) {
        struct rdma_addrinfo* entries;
        if (rdma_getaddrinfo(argv[1], "7471", &hints, &entries))
            err(1, "rdma_getaddrinfo");
        if (entries->ai_route_len == 0)
            errx(1, "no route in lookup %d", i);
        rdma_freeaddrinfo(entries);
        putchar('.');
        fflush(stdout);
        usleep(pause_us);
    }
    return 0;
}
