// SPDX-License-Identifier: MIT
// The three calls with which librdmacm probes the kernel for AF_IB.
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

int rdma_create_id(struct rdma_event_channel* channel, struct rdma_cm_id** id, void* context,
                   enum rdma_port_space port_space)
{
    *id = calloc(1, sizeof **id);
    if (!*id)
        return -1;
    (*id)->channel = channel;
    (*id)->context = context;
    (*id)->ps = port_space;
    return 0;
}

int rdma_bind_addr(struct rdma_cm_id* id, struct sockaddr* address)
{
    (void)id;
    if (address->sa_family == AF_IB && getenv("IBLAB_NO_AF_IB")) {
        errno = EAFNOSUPPORT;
        return -1;
    }
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id* id)
{
    free(id);
    return 0;
}
