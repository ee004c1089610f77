// SPDX-License-Identifier: MIT
// A job that outlives the daemon: resolves a route, waits for SIGUSR1, and resolves some more.
#include <err.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>

// Over TCP, the first write to a closed connection still succeeds.
enum { later_lookups = 3 };

static void resolve(const char* host)
{
    const struct rdma_addrinfo hints = {.ai_qp_type = IBV_QPT_RC, .ai_port_space = RDMA_PS_TCP};
    struct rdma_addrinfo* entries;
    struct rdma_cm_id* id;
    if (rdma_getaddrinfo(host, "7471", &hints, &entries))
        err(1, "rdma_getaddrinfo");
    if (rdma_create_ep(&id, entries, NULL, NULL))
        err(1, "rdma_create_ep");
    rdma_destroy_ep(id);
    rdma_freeaddrinfo(entries);
}

int main(int argc, char** argv)
{
    if (argc != 2)
        errx(2, "usage: survivor-probe HOST");
    sigset_t go_on;
    sigemptyset(&go_on);
    sigaddset(&go_on, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go_on, NULL);

    resolve(argv[1]);
    puts("waiting");
    fflush(stdout);
    sigwait(&go_on, &(int){0});
    for (int i = 0; i < later_lookups; i++)
        resolve(argv[1]);
    return 0;
}
