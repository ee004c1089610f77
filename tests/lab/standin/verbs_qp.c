// SPDX-License-Identifier: MIT
// UD queue pairs. A thread for each plays the adapter, and fills the posted receive buffers.
#include "verbs.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_PIECES = 4, LARGEST_PAYLOAD = 4096 };

struct receive {
    uint64_t id;
    int count;
    struct ibv_sge pieces[MOST_PIECES];
};

struct qp {
    struct ibv_qp base;
    int fd;
    pthread_t adapter;
    pthread_mutex_t sending, receiving;
    bool signal_all;
    uint16_t pkey_index;
    uint32_t qkey;
    uint32_t depth, first, posted;
    struct receive receives[];
};

static enum ibv_wc_status scatter(struct qp* qp, const struct receive* receive, const char* data,
                                  size_t size)
{
    for (int i = 0; i < receive->count && size > 0; i++) {
        const struct ibv_sge* piece = &receive->pieces[i];
        if (!lab_is_registered(qp->base.pd, piece, IBV_ACCESS_LOCAL_WRITE))
            return IBV_WC_LOC_PROT_ERR;
        size_t part = size < piece->length ? size : piece->length;
        memcpy((void*)(uintptr_t)piece->addr, data, part);
        data += part;
        size -= part;
    }
    return size > 0 ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS;
}

static struct ibv_grh route_header(const struct lab_datagram* header, size_t payload_size)
{
    struct ibv_grh grh = {0};
    if (header->has_grh) {
        grh.version_tclass_flow =
            htobe32(6u << 28 | (uint32_t)header->traffic_class << 20 | header->flow_label);
        grh.paylen = htobe16((uint16_t)payload_size);
        grh.next_hdr = 0x1b;
        grh.hop_limit = header->hop_limit;
        memcpy(grh.sgid.raw, header->sgid, sizeof grh.sgid);
        memcpy(grh.dgid.raw, header->dgid, sizeof grh.dgid);
    }
    return grh;
}

static void* run_adapter(void* argument)
{
    struct qp* qp = argument;
    struct lab_datagram header;
    struct {
        struct ibv_grh grh;
        char payload[LARGEST_PAYLOAD];
    } packet;
    while (lab_read(qp->fd, &header, sizeof header)) {
        size_t size = header.length - sizeof header;
        if (size > sizeof packet.payload || !lab_read(qp->fd, packet.payload, size))
            break;
        packet.grh = route_header(&header, size);
        size += sizeof packet.grh;

        pthread_mutex_lock(&qp->receiving);
        if (qp->posted > 0) {
            const struct receive* receive = &qp->receives[qp->first];
            qp->first = (qp->first + 1) % qp->depth;
            qp->posted--;
            lab_complete(qp->base.recv_cq,
                         &(struct ibv_wc){.wr_id = receive->id,
                                          .status = scatter(qp, receive, (char*)&packet, size),
                                          .opcode = IBV_WC_RECV,
                                          .byte_len = (uint32_t)size,
                                          .qp_num = qp->base.qp_num,
                                          .src_qp = header.source_qpn,
                                          .wc_flags = header.has_grh ? IBV_WC_GRH : 0,
                                          .slid = header.slid,
                                          .sl = header.sl,
                                          .dlid_path_bits = header.path_bits});
        }
        pthread_mutex_unlock(&qp->receiving);
    }
    return NULL;
}

// The thread must not take signals that the program means to read from a signalfd.
static int start_adapter(struct qp* qp)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&qp->adapter, NULL, run_adapter, qp);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

struct ibv_qp* ibv_create_qp(struct ibv_pd* pd, struct ibv_qp_init_attr* init)
{
    lab_slow_call("IBLAB_FIRMWARE", "create_qp");
    if (init->qp_type != IBV_QPT_UD || init->srq || !init->send_cq || !init->recv_cq ||
        init->cap.max_recv_sge > MOST_PIECES) {
        errno = EINVAL;
        return NULL;
    }
    struct qp* qp = calloc(1, sizeof *qp + init->cap.max_recv_wr * sizeof *qp->receives);
    if (!qp)
        return NULL;
    qp->base = (struct ibv_qp){.context = pd->context,
                               .qp_context = init->qp_context,
                               .pd = pd,
                               .send_cq = init->send_cq,
                               .recv_cq = init->recv_cq,
                               .state = IBV_QPS_RESET,
                               .qp_type = IBV_QPT_UD};
    qp->signal_all = init->sq_sig_all;
    qp->depth = init->cap.max_recv_wr;
    pthread_mutex_init(&qp->sending, NULL);
    pthread_mutex_init(&qp->receiving, NULL);
    qp->fd = lab_open(lab_adapter_of(pd->context), "qp", &qp->base.qp_num);
    if (qp->fd >= 0 && (errno = start_adapter(qp)) == 0)
        return &qp->base;
    if (qp->fd >= 0)
        close(qp->fd);
    free(qp);
    return NULL;
}

int ibv_destroy_qp(struct ibv_qp* base)
{
    struct qp* qp = (struct qp*)base;
    lab_slow_call("IBLAB_FIRMWARE", "destroy_qp");
    if (lab_command(lab_adapter_of(base->context), "attachments %u", base->qp_num) > 0)
        return EBUSY;
    shutdown(qp->fd, SHUT_RDWR);
    pthread_join(qp->adapter, NULL);
    close(qp->fd);
    free(qp);
    return 0;
}

// The kernel's table for UD, less the SQD and SQE states.
static bool transition_is_valid(enum ibv_qp_state from, enum ibv_qp_state to, int mask)
{
    const int address = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
    mask &= ~(IBV_QP_STATE | IBV_QP_CUR_STATE);
    switch (to) {
    case IBV_QPS_INIT:
        return from == IBV_QPS_RESET ? mask == address : from == to && !(mask & ~address);
    case IBV_QPS_RTR:
        return from == IBV_QPS_INIT && !(mask & ~(IBV_QP_PKEY_INDEX | IBV_QP_QKEY));
    case IBV_QPS_RTS:
        mask &= ~IBV_QP_QKEY;
        return from == IBV_QPS_RTR ? mask == IBV_QP_SQ_PSN : from == to && mask == 0;
    default:
        return (to == IBV_QPS_RESET || to == IBV_QPS_ERR) && mask == 0;
    }
}

int ibv_modify_qp(struct ibv_qp* base, struct ibv_qp_attr* attributes, int mask)
{
    struct qp* qp = (struct qp*)base;
    enum ibv_qp_state state = mask & IBV_QP_STATE ? attributes->qp_state : base->state;
    if (!transition_is_valid(base->state, state, mask) ||
        (mask & IBV_QP_PORT && attributes->port_num != 1) ||
        (mask & IBV_QP_PKEY_INDEX && attributes->pkey_index >= LAB_PKEYS))
        return EINVAL;
    const char* refusal = getenv("IBLAB_NO_NET_RAW");
    if (mask & IBV_QP_QKEY && refusal && access(refusal, F_OK) == 0)
        return EPERM;
    if (mask & IBV_QP_PKEY_INDEX)
        qp->pkey_index = attributes->pkey_index;
    if (mask & IBV_QP_QKEY)
        qp->qkey = attributes->qkey;
    base->state = state;
    if (state == IBV_QPS_RESET) {
        pthread_mutex_lock(&qp->receiving);
        qp->posted = 0;
        pthread_mutex_unlock(&qp->receiving);
    }
    bool receiving = state == IBV_QPS_RTR || state == IBV_QPS_RTS;
    return -lab_command(lab_adapter_of(base->context), "modify %u %d %u %u", base->qp_num,
                        receiving, qp->pkey_index, qp->qkey);
}

static int change_attachment(const char* verb, const struct ibv_qp* qp, const union ibv_gid* mgid,
                             uint16_t mlid)
{
    char text[INET6_ADDRSTRLEN];
    inet_ntop(AF_INET6, mgid->raw, text, sizeof text);
    return -lab_command(lab_adapter_of(qp->context), "%s %u %s %u", verb, qp->qp_num, text, mlid);
}

int ibv_attach_mcast(struct ibv_qp* qp, const union ibv_gid* mgid, uint16_t mlid)
{
    return change_attachment("attach", qp, mgid, mlid);
}

int ibv_detach_mcast(struct ibv_qp* qp, const union ibv_gid* mgid, uint16_t mlid)
{
    return change_attachment("detach", qp, mgid, mlid);
}

int lab_post_recv(struct ibv_qp* base, struct ibv_recv_wr* request, struct ibv_recv_wr** bad)
{
    struct qp* qp = (struct qp*)base;
    int error = 0;
    pthread_mutex_lock(&qp->receiving);
    for (; request; request = request->next) {
        if (base->state == IBV_QPS_RESET || request->num_sge > MOST_PIECES)
            error = EINVAL;
        else if (qp->posted == qp->depth)
            error = ENOMEM;
        if (error) {
            *bad = request;
            break;
        }
        struct receive* receive = &qp->receives[(qp->first + qp->posted++) % qp->depth];
        receive->id = request->wr_id;
        receive->count = request->num_sge;
        for (int i = 0; i < request->num_sge; i++)
            receive->pieces[i] = request->sg_list[i];
    }
    pthread_mutex_unlock(&qp->receiving);
    return error;
}

static enum ibv_wc_status transmit(struct qp* qp, const struct ibv_send_wr* request)
{
    const struct ibv_ah_attr* to = &((const struct lab_ah*)request->wr.ud.ah)->attributes;
    uint32_t qkey = request->wr.ud.remote_qkey;
    struct {
        struct lab_datagram header;
        char payload[LARGEST_PAYLOAD];
    } frame;
    frame.header = (struct lab_datagram){
        .dest_qpn = request->wr.ud.remote_qpn,
        .qkey = qkey >> 31 ? qp->qkey : qkey, // the top bit asks for the queue pair's own
        .flow_label = to->grh.flow_label,
        .dlid = to->dlid,
        .sl = to->sl,
        .path_bits = to->src_path_bits,
        .has_grh = to->is_global,
        .hop_limit = to->grh.hop_limit,
        .traffic_class = to->grh.traffic_class,
        .sgid_index = to->grh.sgid_index,
    };
    memcpy(frame.header.dgid, to->grh.dgid.raw, sizeof frame.header.dgid);

    size_t size = 0;
    for (int i = 0; i < request->num_sge; i++) {
        const struct ibv_sge* piece = &request->sg_list[i];
        if (piece->length > sizeof frame.payload - size)
            return IBV_WC_LOC_LEN_ERR;
        if (!(request->send_flags & IBV_SEND_INLINE) && !lab_is_registered(qp->base.pd, piece, 0))
            return IBV_WC_LOC_PROT_ERR;
        memcpy(frame.payload + size, (const void*)(uintptr_t)piece->addr, piece->length);
        size += piece->length;
    }
    frame.header.length = (uint32_t)(sizeof frame.header + size);
    pthread_mutex_lock(&qp->sending);
    bool sent = lab_write(qp->fd, &frame, frame.header.length);
    pthread_mutex_unlock(&qp->sending);
    return sent ? IBV_WC_SUCCESS : IBV_WC_FATAL_ERR;
}

int lab_post_send(struct ibv_qp* base, struct ibv_send_wr* request, struct ibv_send_wr** bad)
{
    struct qp* qp = (struct qp*)base;
    for (; request; request = request->next) {
        if (base->state != IBV_QPS_RTS || request->opcode != IBV_WR_SEND || !request->wr.ud.ah) {
            *bad = request;
            return EINVAL;
        }
        enum ibv_wc_status status = transmit(qp, request);
        if (status != IBV_WC_SUCCESS || qp->signal_all || request->send_flags & IBV_SEND_SIGNALED)
            lab_complete(base->send_cq, &(struct ibv_wc){.wr_id = request->wr_id,
                                                         .status = status,
                                                         .opcode = IBV_WC_SEND,
                                                         .qp_num = base->qp_num});
    }
    return 0;
}
