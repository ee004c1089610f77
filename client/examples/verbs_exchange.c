// SPDX-License-Identifier: MIT
// A reliable connection with plain verbs. The two sides swap queue pair numbers over TCP, between
// their IPoIB addresses. Device, port, P_Key, LIDs, SL, MTU, rate and timeout come from the path.
//
//     verbs-exchange server ADDRESS PORT
//     verbs-exchange client HOST PORT [SOURCE]
#include <ibresolve.h>

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct {
    char sent[32], received[32];
} buffer;

static void check(int error, const char* what)
{
    if (error)
        errx(1, "%s: %s", what, strerror(error));
}

static struct addrinfo* look_up(const char* host, const char* port)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo* info = NULL;
    const int error = getaddrinfo(host, port, &hints, &info);
    if (error)
        errx(1, "%s: %s", host, gai_strerror(error));
    return info;
}

static int meet_peer(int server, const char* host, const char* port, const char* source)
{
    const int on = 1;
    struct addrinfo* info = look_up(host, port);
    int tcp = socket(info->ai_family, SOCK_STREAM, 0);
    if (tcp < 0 || setsockopt(tcp, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)))
        err(1, "socket");
    if (server) {
        if (bind(tcp, info->ai_addr, info->ai_addrlen) || listen(tcp, 1))
            err(1, "listen");
        puts("listening");
        fflush(stdout);
        if ((tcp = accept(tcp, NULL, NULL)) < 0)
            err(1, "accept");
    } else {
        struct addrinfo* local = source ? look_up(source, NULL) : NULL;
        if ((local && bind(tcp, local->ai_addr, local->ai_addrlen)) ||
            connect(tcp, info->ai_addr, info->ai_addrlen))
            err(1, "connect");
        if (local)
            freeaddrinfo(local);
    }
    freeaddrinfo(info);
    return tcp;
}

// Returns once the peer has made the same call.
static uint32_t swap(int tcp, uint32_t value)
{
    value = htobe32(value);
    if (send(tcp, &value, sizeof(value), MSG_NOSIGNAL) != sizeof(value) ||
        recv(tcp, &value, sizeof(value), MSG_WAITALL) != sizeof(value))
        errx(1, "the peer has gone");
    return be32toh(value);
}

static struct ibresolve_addr socket_end(int tcp, int local)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr* address = (struct sockaddr*)&storage;
    socklen_t size = sizeof(storage);
    if (local ? getsockname(tcp, address, &size) : getpeername(tcp, address, &size))
        err(1, "socket address");
    if (storage.ss_family == AF_INET)
        return (struct ibresolve_addr){.type = IBRESOLVE_ADDR_IPV4,
                                       .u.ipv4 = ((struct sockaddr_in*)address)->sin_addr};
    return (struct ibresolve_addr){.type = IBRESOLVE_ADDR_IPV6,
                                   .u.ipv6 = ((struct sockaddr_in6*)address)->sin6_addr};
}

static struct ibv_path_record path_to_peer(int tcp)
{
    const struct ibresolve_request request = {.destination = socket_end(tcp, 0),
                                              .source = socket_end(tcp, 1)};
    struct ibresolve_result result;
    struct ibresolve* resolver = NULL;
    check(ibresolve_open(&resolver, NULL), "ibresolve_open");
    if (ibresolve_path(resolver, &request, &result))
        errx(1, "resolving the peer: %s", ibresolve_strerror(result.error));
    ibresolve_close(resolver);
    return result.route.path;
}

static struct ibv_context* open_device_of(const struct ibv_path_record* path)
{
    struct ibv_device** devices = ibv_get_device_list(NULL);
    for (int i = 0; devices && devices[i]; ++i) {
        struct ibv_ah_attr unused;
        struct ibv_context* device = ibv_open_device(devices[i]);
        if (device && ibresolve_ah_attr(device, path, &unused) == 0) {
            ibv_free_device_list(devices);
            return device;
        }
        if (device)
            ibv_close_device(device);
    }
    errx(1, "no device has the path's source");
}

static void advance(struct ibv_qp* qp, const struct ibv_path_record* path, enum ibv_qp_state state,
                    uint32_t peer_qp)
{
    struct ibv_qp_attr attr;
    int mask = 0;
    const int error = ibresolve_qp_attr(qp->context, path, IBV_QPT_RC, state, &attr, &mask);
    if (error)
        errx(1, "ibresolve_qp_attr: %s", ibresolve_strerror(error));
    attr.dest_qp_num = peer_qp; // both sides leave their first sequence number at zero
    check(ibv_modify_qp(qp, &attr, mask), "ibv_modify_qp");
}

static void await_completions(struct ibv_cq* queue, int count)
{
    for (const time_t deadline = time(NULL) + 60; count > 0;) {
        struct ibv_wc completion;
        const int found = ibv_poll_cq(queue, 1, &completion);
        if (found < 0 || time(NULL) > deadline)
            errx(1, "transfer failed: no completion");
        if (found && completion.status != IBV_WC_SUCCESS)
            errx(1, "transfer failed: %s", ibv_wc_status_str(completion.status));
        count -= found;
    }
}

static void exchange(int tcp, const struct ibv_path_record* path, struct ibv_qp* qp, uint32_t key)
{
    struct ibv_sge in = {(uintptr_t)buffer.received, sizeof(buffer.received), key};
    struct ibv_sge out = {(uintptr_t)buffer.sent, sizeof(buffer.sent), key};
    struct ibv_recv_wr receive = {.sg_list = &in, .num_sge = 1}, *bad_receive = NULL;
    struct ibv_send_wr send = {.sg_list = &out, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad = NULL;

    const uint32_t peer_qp = swap(tcp, qp->qp_num);
    advance(qp, path, IBV_QPS_INIT, peer_qp);
    check(ibv_post_recv(qp, &receive, &bad_receive), "ibv_post_recv");
    advance(qp, path, IBV_QPS_RTR, peer_qp);
    advance(qp, path, IBV_QPS_RTS, peer_qp);
    swap(tcp, 0); // both are ready to receive

    snprintf(buffer.sent, sizeof(buffer.sent), "hello from QP %u", qp->qp_num);
    check(ibv_post_send(qp, &send, &bad), "ibv_post_send");
    await_completions(qp->send_cq, 2);
    char expected[sizeof(buffer.received)] = {0};
    snprintf(expected, sizeof(expected), "hello from QP %u", peer_qp);
    if (memcmp(buffer.received, expected, sizeof(expected)) != 0)
        errx(1, "the message arrived damaged");
    printf("received: %s\n", buffer.received);
    swap(tcp, 0); // neither needs the other's acknowledgements any more
}

int main(int argc, char** argv)
{
    const int server = argc == 4 && strcmp(argv[1], "server") == 0;
    if (!server && (argc < 4 || argc > 5 || strcmp(argv[1], "client") != 0))
        errx(2, "usage: %s server ADDRESS PORT | client HOST PORT [SOURCE]", argv[0]);
    const int tcp = meet_peer(server, argv[2], argv[3], argv[4]);
    const struct ibv_path_record path = path_to_peer(tcp);
    printf("route: LID %u to LID %u\n", be16toh(path.slid), be16toh(path.dlid));

    struct ibv_context* device = open_device_of(&path);
    struct ibv_pd* domain = ibv_alloc_pd(device);
    struct ibv_cq* queue = ibv_create_cq(device, 2, NULL, NULL, 0);
    if (!domain || !queue)
        err(1, "creating a protection domain and a completion queue");
    struct ibv_qp_init_attr attr = {
        .send_cq = queue,
        .recv_cq = queue,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };
    struct ibv_qp* qp = ibv_create_qp(domain, &attr);
    struct ibv_mr* region = ibv_reg_mr(domain, &buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
    if (!qp || !region)
        err(1, "creating a queue pair and a memory region");

    exchange(tcp, &path, qp, region->lkey);

    ibv_destroy_qp(qp);
    ibv_dereg_mr(region);
    ibv_destroy_cq(queue);
    ibv_dealloc_pd(domain);
    ibv_close_device(device);
    close(tcp);
    return 0;
}
