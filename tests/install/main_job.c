/* SPDX-License-Identifier: MIT */
/* Resolves one address through libibresolve, and again through rdma_getaddrinfo. */
#include <err.h>
#include <ibresolve.h>
#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>

int main(int argc, char** argv)
{
    if (argc != 2)
        errx(2, "usage: main-job ADDRESS");

    /* First, since librdmacm would not wait long for a cold cache. */
    struct ibresolve* handle = NULL;
    struct ibresolve_request request = {0};
    struct ibresolve_result result;
    if (ibresolve_open(&handle, NULL) != 0 ||
        ibresolve_parse_addr(&request.destination, IBRESOLVE_ADDR_NONE, argv[1]) != 0 ||
        ibresolve_path(handle, &request, &result) != 0)
        errx(1, "the library gave no path");

    struct rdma_addrinfo* entry = NULL;
    const struct rdma_addrinfo hints = {.ai_port_space = RDMA_PS_TCP};
    if (rdma_getaddrinfo(argv[1], "7471", &hints, &entry) != 0)
        err(1, "rdma_getaddrinfo");
    if (entry->ai_family != AF_IB || entry->ai_route_len == 0)
        errx(1, "no AF_IB entry with a route");
    const struct ibv_path_data* route = entry->ai_route;

    printf("AF_IB, %zu-byte header, LID %d; library: LID %d\n", entry->ai_connect_len,
           ntohs(route->path.dlid), ntohs(result.route.path.dlid));
    ibresolve_close(handle);
    rdma_freeaddrinfo(entry);
    return 0;
}
