// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Shared receive queues, for user space only.  They have a fixed size and no limit event. */
#include "softib.h"

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct sib_srq *srq = to_sib(srq, ibsrq);
	struct rxe_create_srq_resp resp = {};
	int err;

	if (!udata || init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (init->attr.max_wr > SIB_MAX_WR || init->attr.max_sge > SIB_MAX_SGE ||
	    udata->outlen < sizeof(resp))
		return -EINVAL;
	srq->max_sge = init->attr.max_sge;
	srq->ring = sib_new_ring(init->attr.max_wr, sib_recv_size(srq->max_sge), udata, &resp.mi);
	if (!srq->ring)
		return -ENOMEM;
	err = ib_copy_to_udata(udata, &resp, sizeof(resp));
	if (err)
		sib_free_ring(srq->ring);
	return err;
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct sib_srq *srq = to_sib(srq, ibsrq);

	*attr = (struct ib_srq_attr){ .max_wr = srq->ring->mask, .max_sge = srq->max_sge };
	return 0;
}

/* ib_core calls this only once no QP uses the queue. */
static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	sib_free_ring(to_sib(srq, ibsrq)->ring);
	return 0;
}

/* A failed QP flushes nothing from a shared queue.  Its owner waits for this event instead. */
void sib_leave_srq(struct sib_qp *qp)
{
	struct ib_event last = {
		.device = qp->ib.device,
		.element.qp = &qp->ib,
		.event = IB_EVENT_QP_LAST_WQE_REACHED,
	};

	if (!qp->left_srq && qp->ib.event_handler)
		qp->ib.event_handler(&last, qp->ib.qp_context);
	qp->left_srq = true;
}

const struct ib_device_ops sib_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.query_srq = query_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, sib_srq, ib),
};
