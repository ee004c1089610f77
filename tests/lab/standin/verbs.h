// SPDX-License-Identifier: MIT
// What the pieces of the libibverbs stand-in share.
#pragma once

#include "link.h"

#include <infiniband/verbs.h>

LAB_INTERNAL int lab_adapter_of(const struct ibv_context* context);

// The operations that verbs.h calls through the context.
LAB_INTERNAL int lab_poll_cq(struct ibv_cq* cq, int most, struct ibv_wc* completions);
LAB_INTERNAL int lab_arm_cq(struct ibv_cq* cq, int solicited_only);
LAB_INTERNAL int lab_post_send(struct ibv_qp* qp, struct ibv_send_wr* request,
                               struct ibv_send_wr** bad);
LAB_INTERNAL int lab_post_recv(struct ibv_qp* qp, struct ibv_recv_wr* request,
                               struct ibv_recv_wr** bad);

LAB_INTERNAL void lab_complete(struct ibv_cq* cq, const struct ibv_wc* completion);
LAB_INTERNAL bool lab_is_registered(struct ibv_pd* pd, const struct ibv_sge* piece, int access);

struct lab_ah {
    struct ibv_ah base;
    struct ibv_ah_attr attributes;
};
