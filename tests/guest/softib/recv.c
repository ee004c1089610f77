// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Receive queues: takes the kernel's requests, and hands out anyone's to arriving messages. */
#include "softib.h"

bool sib_take_recv(struct sib_qp *qp, struct sib_recv *recv)
{
	struct sib_srq *srq = qp->ib.srq ? to_sib(srq, qp->ib.srq) : NULL;
	struct sib_ring *ring = srq ? srq->ring : qp->rq;
	struct ib_pd *pd = srq ? srq->ib.pd : qp->ib.pd;
	u32 max_sge = srq ? srq->max_sge : qp->attr.cap.max_recv_sge;
	struct rxe_recv_wqe *wqe = sib_ring_first(ring);

	if (!wqe)
		return false;
	recv->wr_id = wqe->wr_id;
	recv->buf = sib_copy_sges(qp->user ? pd : NULL, &wqe->dma, max_sge, recv->sge);
	sib_ring_pop(ring);
	return true;
}

enum ib_wc_status sib_check_recv(const struct sib_recv *recv, u32 length)
{
	if (length > sib_buffer_length(&recv->buf))
		return IB_WC_LOC_LEN_ERR;
	if (!sib_buffer_allows(&recv->buf, IB_ACCESS_LOCAL_WRITE))
		return IB_WC_LOC_PROT_ERR;
	return IB_WC_SUCCESS;
}

void sib_flush_recvs(struct sib_qp *qp)
{
	struct ib_wc wc = { .qp = &qp->ib, .opcode = IB_WC_RECV, .status = IB_WC_WR_FLUSH_ERR };
	struct rxe_recv_wqe *wqe;

	if (qp->ib.srq) {
		sib_leave_srq(qp);
		return;
	}
	while ((wqe = sib_ring_first(qp->rq))) {
		wc.wr_id = wqe->wr_id;
		sib_ring_pop(qp->rq);
		sib_complete(qp->ib.recv_cq, &wc, false);
	}
}

static int queue_recv(struct sib_qp *qp, const struct ib_recv_wr *wr)
{
	struct rxe_recv_wqe *wqe = sib_ring_vacancy(qp->rq);

	if (qp->attr.qp_state == IB_QPS_RESET || wr->num_sge > qp->attr.cap.max_recv_sge)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	wqe->wr_id = wr->wr_id;
	wqe->dma.num_sge = wr->num_sge;
	memcpy(wqe->dma.sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	sib_ring_push(qp->rq);
	return 0;
}

/* For the kernel only: user space fills its receive ring without telling us. */
static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&sib_lock, flags);
	for (; wr; wr = wr->next) {
		err = queue_recv(qp, wr);
		if (err) {
			*bad = wr;
			break;
		}
	}
	if (qp->attr.qp_state == IB_QPS_ERR)
		sib_flush_recvs(qp);
	spin_unlock_irqrestore(&sib_lock, flags);
	return err;
}

const struct ib_device_ops sib_recv_ops = {
	.post_recv = post_recv,
};
