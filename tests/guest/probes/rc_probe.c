// SPDX-License-Identifier: MIT
// Connects softib0 to softib1 by RC, moves one message, checks it, and prints the status of the
// sender's completion. The options make one attribute of the connection differ from the truth.
#include <err.h>
#include <getopt.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The long message is unaligned and crosses several pages and packets.
enum { long_size = 10001, inline_size = 64, misalignment = 3, rnr_retry_forever = 7 };

static const char usage[] = "usage: rc-probe [--dlid N] [--return-dlid N] [--pkey-index N] "
                            "[--peer-pkey-index N] [--rkey N] send|inline|late-receive|write|read";

struct side {
    struct ibv_qp* qp;
    struct ibv_mr* mr;
    unsigned char* data;
    uint16_t lid;
};

static void* need(void* pointer, const char* what)
{
    if (!pointer)
        err(2, "%s", what);
    return pointer;
}

static void must(int error, const char* what)
{
    if (error)
        errx(2, "%s: %s", what, strerror(error));
}

static struct side open_side(const char* name, uint16_t pkey_index)
{
    const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    struct ibv_device** device = need(ibv_get_device_list(NULL), "ibv_get_device_list");
    while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
        device++;
    if (!*device)
        errx(2, "no device %s", name);

    struct ibv_context* context = need(ibv_open_device(*device), name);
    struct ibv_port_attr port;
    must(ibv_query_port(context, 1, &port), "ibv_query_port");
    struct ibv_pd* pd = need(ibv_alloc_pd(context), "ibv_alloc_pd");
    struct ibv_cq* cq = need(ibv_create_cq(context, 4, NULL, NULL, 0), "ibv_create_cq");
    struct ibv_qp_init_attr init = {
        .send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1, inline_size}, .qp_type = IBV_QPT_RC};
    struct side side = {.qp = need(ibv_create_qp(pd, &init), "ibv_create_qp"), .lid = port.lid};
    side.data = (unsigned char*)need(calloc(1, long_size + misalignment), "calloc") + misalignment;
    side.mr = need(ibv_reg_mr(pd, side.data, long_size, access), "ibv_reg_mr");

    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .pkey_index = pkey_index,
                               .port_num = 1,
                               .qp_access_flags = access};
    const int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    must(ibv_modify_qp(side.qp, &attr, mask), "INIT");
    return side;
}

static void connect_side(const struct side* side, const struct side* other, uint16_t dlid)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR,
                               .path_mtu = IBV_MTU_2048,
                               .dest_qp_num = other->qp->qp_num,
                               .ah_attr = {.dlid = dlid ? dlid : other->lid, .port_num = 1},
                               .max_dest_rd_atomic = 1,
                               .max_rd_atomic = 1,
                               .min_rnr_timer = 12,
                               .timeout = 12,
                               .retry_cnt = 2,
                               .rnr_retry = rnr_retry_forever};
    must(ibv_modify_qp(side->qp, &attr,
                       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                           IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
         "RTR");
    attr.qp_state = IBV_QPS_RTS;
    must(ibv_modify_qp(side->qp, &attr,
                       IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
         "RTS");
}

static void post_receive(const struct side* side)
{
    struct ibv_sge sge = {(uintptr_t)side->data, long_size, side->mr->lkey};
    struct ibv_recv_wr request = {.sg_list = &sge, .num_sge = 1}, *bad;
    must(ibv_post_recv(side->qp, &request, &bad), "ibv_post_recv");
}

static enum ibv_wc_status transfer(const struct side* local, const struct side* remote,
                                   const char* operation, uint32_t rkey)
{
    const bool reading = !strcmp(operation, "read"), late = !strcmp(operation, "late-receive");
    struct ibv_sge sge = {(uintptr_t)local->data, long_size, local->mr->lkey};
    struct ibv_send_wr *bad, request = {.sg_list = &sge,
                                        .num_sge = 1,
                                        .opcode = IBV_WR_SEND,
                                        .send_flags = IBV_SEND_SIGNALED,
                                        .wr.rdma = {(uintptr_t)remote->data, rkey}};
    if (reading || !strcmp(operation, "write")) {
        request.opcode = reading ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
    } else if (!strcmp(operation, "inline")) {
        request.send_flags |= IBV_SEND_INLINE;
        sge = (struct ibv_sge){sge.addr, inline_size, 0};
    } else if (!late && strcmp(operation, "send") != 0) {
        errx(2, "%s", usage);
    }
    unsigned char* source = reading ? remote->data : local->data;
    for (uint32_t i = 0; i < sge.length; i++)
        source[i] = 1 + i % 251;

    struct ibv_wc completion;
    if (!late)
        post_receive(remote);
    must(ibv_post_send(local->qp, &request, &bad), "ibv_post_send");
    if (late) {
        if (ibv_poll_cq(local->qp->send_cq, 1, &completion))
            errx(2, "the send did not wait for its receiver");
        post_receive(remote);
    }
    while (!ibv_poll_cq(local->qp->send_cq, 1, &completion))
        continue;

    const bool arrived = !memcmp(local->data, remote->data, long_size);
    if (arrived != (completion.status == IBV_WC_SUCCESS))
        errx(2, "the data contradicts the status \"%s\"", ibv_wc_status_str(completion.status));
    return completion.status;
}

int main(int argc, char** argv)
{
    enum { dlid, return_dlid, pkey_index, peer_pkey_index, rkey, option_count };
    static const struct option options[] = {
        {"dlid", required_argument, NULL, dlid},
        {"return-dlid", required_argument, NULL, return_dlid},
        {"pkey-index", required_argument, NULL, pkey_index},
        {"peer-pkey-index", required_argument, NULL, peer_pkey_index},
        {"rkey", required_argument, NULL, rkey},
        {0}};
    uint32_t value[option_count] = {0};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option >= option_count)
            errx(2, "%s", usage);
        value[option] = strtoul(optarg, NULL, 0);
    }
    if (optind != argc - 1)
        errx(2, "%s", usage);

    const struct side local = open_side("softib0", value[pkey_index]);
    const struct side remote = open_side("softib1", value[peer_pkey_index]);
    connect_side(&local, &remote, value[dlid]);
    connect_side(&remote, &local, value[return_dlid]);
    const enum ibv_wc_status status =
        transfer(&local, &remote, argv[optind], value[rkey] ? value[rkey] : remote.mr->rkey);
    puts(ibv_wc_status_str(status));
    return status != IBV_WC_SUCCESS;
}
