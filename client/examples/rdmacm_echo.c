// SPDX-License-Identifier: MIT
// A connection by rdma_getaddrinfo() and rdma_create_ep(). The client sends a message, and checks
// that the server sends it back.
//
//     rdmacm-echo server ADDRESS PORT
//     rdmacm-echo client HOST PORT
//
// ibresolve_getaddrinfo() is rdma_getaddrinfo() with a timeout and the shared table; the shim does
// the same for a program that is not linked with libibresolve.
#include <ibresolve.h>

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <string.h>

static const char greeting[] = "hello over rdma_cm";
static struct {
    char sent[sizeof(greeting)], received[sizeof(greeting)];
} buffer;

static void check(int failed, const char* what)
{
    if (failed)
        err(1, "%s", what);
}

static struct rdma_cm_id* create_endpoint(const char* host, const char* port, int flags)
{
    struct ibresolve* resolver = NULL;
    errno = ibresolve_open(&resolver, NULL);
    check(errno, "ibresolve_open");
    struct rdma_addrinfo hints = {.ai_flags = flags, .ai_port_space = RDMA_PS_TCP};
    struct rdma_addrinfo* info = NULL;
    const int error = ibresolve_getaddrinfo(resolver, host, port, &hints, &info);
    if (error)
        errx(1, "%s: %s", host, error == -1 ? strerror(errno) : gai_strerror(error));
    ibresolve_close(resolver);

    if (info->ai_route_len > 0) {
        const struct ibv_path_data* route = info->ai_route;
        printf("route: LID %u to LID %u\n", be16toh(route->path.slid), be16toh(route->path.dlid));
    } else if (!(flags & RAI_PASSIVE)) {
        puts("no route from the daemon: the kernel will find one");
    }

    struct ibv_qp_init_attr attr = {
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .sq_sig_all = 1,
    };
    struct rdma_cm_id* id = NULL;
    check(rdma_create_ep(&id, info, NULL, &attr), "rdma_create_ep");
    rdma_freeaddrinfo(info);
    return id;
}

static void check_completion(int count, const struct ibv_wc* completion)
{
    check(count != 1, "waiting for a completion");
    if (completion->status != IBV_WC_SUCCESS)
        errx(1, "transfer failed: %s", ibv_wc_status_str(completion->status));
}

static void send_message(struct rdma_cm_id* id, struct ibv_mr* region, const char* message)
{
    struct ibv_wc completion;
    memcpy(buffer.sent, message, sizeof(buffer.sent));
    check(rdma_post_send(id, NULL, buffer.sent, sizeof(buffer.sent), region, 0), "rdma_post_send");
    check_completion(rdma_get_send_comp(id, &completion), &completion);
}

int main(int argc, char** argv)
{
    if (argc != 4 || (strcmp(argv[1], "server") != 0 && strcmp(argv[1], "client") != 0))
        errx(2, "usage: %s server ADDRESS PORT | client HOST PORT", argv[0]);
    const int server = strcmp(argv[1], "server") == 0;

    struct rdma_cm_id* id = create_endpoint(argv[2], argv[3], server ? RAI_PASSIVE : 0);
    struct rdma_cm_id* listener = server ? id : NULL;
    if (server) {
        check(rdma_listen(listener, 1), "rdma_listen");
        puts("listening");
        fflush(stdout);
        check(rdma_get_request(listener, &id), "rdma_get_request");
    }
    struct ibv_mr* region = rdma_reg_msgs(id, &buffer, sizeof(buffer));
    check(!region, "rdma_reg_msgs");
    check(rdma_post_recv(id, NULL, buffer.received, sizeof(buffer.received), region),
          "rdma_post_recv");
    check(server ? rdma_accept(id, NULL) : rdma_connect(id, NULL), "connecting");

    struct ibv_wc completion;
    if (!server)
        send_message(id, region, greeting);
    check_completion(rdma_get_recv_comp(id, &completion), &completion);
    if (memcmp(buffer.received, greeting, sizeof(greeting)) != 0)
        errx(1, "the message arrived damaged");
    if (server)
        send_message(id, region, buffer.received);
    printf("received: %s\n", buffer.received);

    rdma_disconnect(id);
    rdma_dereg_mr(region);
    rdma_destroy_ep(id);
    if (listener)
        rdma_destroy_ep(listener);
    return 0;
}
