// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Work queues: takes requests from the kernel and from user space, and completes sends. */
#include "softib.h"

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));

/* Scatter lists are copied out of a ring, so that user space cannot change them once checked. */
static struct sib_buffer copy_sges(struct ib_pd *pd, struct rxe_dma_info *dma, u32 max,
				   struct ib_sge *sge)
{
	u32 n = min(READ_ONCE(dma->num_sge), max);

	memcpy(sge, dma->sge, n * sizeof(*sge));
	return (struct sib_buffer){ pd, sge, n };
}

bool sib_take_recv(struct sib_qp *qp, struct sib_recv *recv)
{
	struct rxe_recv_wqe *wqe = sib_ring_first(qp->rq);
	struct ib_pd *pd = qp->sq ? qp->ib.pd : NULL;

	if (!wqe)
		return false;
	recv->wr_id = wqe->wr_id;
	recv->buf = copy_sges(pd, &wqe->dma, qp->attr.cap.max_recv_sge, recv->sge);
	sib_ring_pop(qp->rq);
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

static void flush_recvs(struct sib_qp *qp)
{
	struct ib_wc wc = { .qp = &qp->ib, .opcode = IB_WC_RECV, .status = IB_WC_WR_FLUSH_ERR };
	struct rxe_recv_wqe *wqe;

	while ((wqe = sib_ring_first(qp->rq))) {
		wc.wr_id = wqe->wr_id;
		sib_ring_pop(qp->rq);
		sib_complete(qp->ib.recv_cq, &wc, false);
	}
}

static enum ib_wc_status execute(struct sib_qp *qp, const struct sib_send *send)
{
	int access = send->opcode == IB_WR_RDMA_READ ? IB_ACCESS_LOCAL_WRITE : 0;

	if (qp->attr.qp_state == IB_QPS_ERR)
		return IB_WC_WR_FLUSH_ERR;
	if (!sib_buffer_allows(&send->buf, access))
		return IB_WC_LOC_PROT_ERR;
	return qp->ib.qp_type == IB_QPT_RC ? sib_rc_send(qp, send) : sib_ud_send(qp, send);
}

static void complete_send(struct sib_qp *qp, const struct sib_send *send, enum ib_wc_status status)
{
	struct ib_wc wc = {
		.wr_id = send->wr_id,
		.qp = &qp->ib,
		.status = status,
		.opcode = IB_WC_SEND,
		.byte_len = sib_buffer_length(&send->buf),
	};

	if (send->opcode == IB_WR_RDMA_READ)
		wc.opcode = IB_WC_RDMA_READ;
	else if (send->opcode == IB_WR_RDMA_WRITE || send->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		wc.opcode = IB_WC_RDMA_WRITE;
	if (status || qp->signal_all || send->flags & IB_SEND_SIGNALED)
		sib_complete(qp->ib.send_cq, &wc, false);
}

static struct sib_send read_user_send(struct sib_qp *qp, struct rxe_send_wqe *wqe,
				      struct ib_sge *sge)
{
	struct sib_send send = {
		.wr_id = wqe->wr.wr_id,
		.opcode = wqe->wr.opcode,
		.flags = wqe->wr.send_flags,
		.imm_data = wqe->wr.ex.imm_data,
	};

	if (qp->ib.qp_type == IB_QPT_RC) {
		send.remote_addr = wqe->wr.wr.rdma.remote_addr;
		send.rkey = wqe->wr.wr.rdma.rkey;
	} else {
		send.ah = sib_find_ah(qp->ib.pd, wqe->wr.wr.ud.ah_num);
		send.remote_qpn = wqe->wr.wr.ud.remote_qpn;
		send.remote_qkey = wqe->wr.wr.ud.remote_qkey;
		send.pkey_index = qp->attr.pkey_index;
	}
	if (send.flags & IB_SEND_INLINE) {
		sge->addr = (uintptr_t)wqe->dma.inline_data;
		sge->length = min(READ_ONCE(wqe->dma.length), qp->attr.cap.max_inline_data);
		send.buf = (struct sib_buffer){ NULL, sge, 1 };
	} else {
		send.buf = copy_sges(qp->ib.pd, &wqe->dma, qp->attr.cap.max_send_sge, sge);
	}
	return send;
}

/* Does all that the state of qp allows: sends in order until one must wait, or flushes. */
void sib_run_queues(struct sib_qp *qp)
{
	struct ib_sge sge[SIB_MAX_SGE];
	struct rxe_send_wqe *wqe;

	while (qp->sq && qp->attr.qp_state >= IB_QPS_RTS && (wqe = sib_ring_first(qp->sq))) {
		struct sib_send send = read_user_send(qp, wqe, sge);
		enum ib_wc_status status = execute(qp, &send);

		if (qp->ib.qp_type == IB_QPT_RC) {
			if (sib_rc_keeps_trying(qp, status))
				return;
			if (status)
				qp->attr.qp_state = IB_QPS_ERR;
		}
		sib_ring_pop(qp->sq);
		complete_send(qp, &send, status);
	}
	if (qp->attr.qp_state == IB_QPS_ERR)
		flush_recvs(qp);
}

static void send_for_kernel(struct sib_qp *qp, const struct ib_ud_wr *ud)
{
	struct sib_send send = {
		.wr_id = ud->wr.wr_id,
		.opcode = ud->wr.opcode,
		.flags = ud->wr.send_flags,
		.imm_data = ud->wr.ex.imm_data,
		.buf = { NULL, ud->wr.sg_list, ud->wr.num_sge },
		.ah = ud->ah ? &to_sib(ah, ud->ah)->attr : NULL,
		.remote_qpn = ud->remote_qpn,
		.remote_qkey = ud->remote_qkey,
		.pkey_index = qp->ib.qp_type == IB_QPT_GSI ? ud->pkey_index : qp->attr.pkey_index,
	};

	complete_send(qp, &send, execute(qp, &send));
}

/* User space calls this with no request, as the doorbell of its send ring. */
static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&sib_lock, flags);
	if (qp->attr.qp_state < IB_QPS_RTS || (qp->sq && wr)) {
		*bad = wr;
		err = -EINVAL;
	} else if (qp->sq) {
		sib_run_queues(qp);
	} else {
		for (; wr; wr = wr->next)
			send_for_kernel(qp, ud_wr(wr));
	}
	spin_unlock_irqrestore(&sib_lock, flags);
	return err;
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
		flush_recvs(qp);
	spin_unlock_irqrestore(&sib_lock, flags);
	return err;
}

const struct ib_device_ops sib_post_ops = {
	.post_recv = post_recv,
	.post_send = post_send,
};
