// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Send queues: takes requests from the kernel and from user space, and completes them. */
#include "softib.h"

static enum ib_wc_status execute(struct sib_qp *qp, const struct sib_send *send)
{
	int access = send->opcode == IB_WR_RDMA_READ ? IB_ACCESS_LOCAL_WRITE : 0;
	struct ib_pd *pd = qp->ib.pd;

	if (qp->attr.qp_state == IB_QPS_ERR)
		return IB_WC_WR_FLUSH_ERR;
	if (!qp->user && send->opcode == IB_WR_REG_MR)
		return sib_register(pd, send->rkey, send->access) ? IB_WC_SUCCESS :
								    IB_WC_MW_BIND_ERR;
	if (!qp->user && send->opcode == IB_WR_LOCAL_INV)
		return sib_invalidate(pd, send->rkey) ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR;
	if (!sib_buffer_allows(&send->buf, access))
		return IB_WC_LOC_PROT_ERR;
	return qp->ib.qp_type == IB_QPT_RC ? sib_rc_send(qp, send) : sib_ud_send(qp, send);
}

static enum ib_wc_opcode completion_opcode(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_READ:
		return IB_WC_RDMA_READ;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return IB_WC_RDMA_WRITE;
	case IB_WR_REG_MR:
		return IB_WC_REG_MR;
	case IB_WR_LOCAL_INV:
		return IB_WC_LOCAL_INV;
	default:
		return IB_WC_SEND;
	}
}

static void complete_send(struct sib_qp *qp, const struct sib_send *send, enum ib_wc_status status)
{
	struct ib_wc wc = {
		.wr_id = send->wr_id,
		.qp = &qp->ib,
		.status = status,
		.opcode = completion_opcode(send->opcode),
		.byte_len = sib_buffer_length(&send->buf),
	};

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
		send.buf = sib_copy_sges(qp->ib.pd, &wqe->dma, qp->attr.cap.max_send_sge, sge);
	}
	return send;
}

/* Does all that the state of qp allows: sends in order until one must wait, or flushes. */
void sib_run_queues(struct sib_qp *qp)
{
	struct ib_sge sge[SIB_MAX_SGE];
	void *entry;

	while (qp->sq && qp->attr.qp_state >= IB_QPS_RTS && (entry = sib_ring_first(qp->sq))) {
		struct sib_send send = qp->user ? read_user_send(qp, entry, sge) :
						  ((struct sib_kernel_send *)entry)->send;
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
		sib_flush_recvs(qp);
}

static void send_kernel_datagram(struct sib_qp *qp, const struct ib_ud_wr *ud)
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

static int queue_kernel_send(struct sib_qp *qp, const struct ib_send_wr *wr)
{
	struct sib_kernel_send *entry = sib_ring_vacancy(qp->sq);
	struct sib_send *send;

	if (wr->num_sge > qp->attr.cap.max_send_sge || wr->send_flags & IB_SEND_INLINE)
		return -EINVAL;
	if (!entry)
		return -ENOMEM;
	memcpy(entry->sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	send = &entry->send;
	*send = (struct sib_send){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags,
		.imm_data = wr->ex.imm_data,
		.buf = { NULL, entry->sge, wr->num_sge },
	};
	switch (wr->opcode) {
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		send->remote_addr = rdma_wr(wr)->remote_addr;
		send->rkey = rdma_wr(wr)->rkey;
		break;
	case IB_WR_REG_MR:
		send->rkey = reg_wr(wr)->key;
		send->access = reg_wr(wr)->access;
		break;
	case IB_WR_LOCAL_INV:
	case IB_WR_SEND_WITH_INV:
		send->rkey = wr->ex.invalidate_rkey;
		break;
	default:
		break;
	}
	sib_ring_push(qp->sq);
	return 0;
}

/* User space calls this with no request, as the doorbell of its send ring. */
static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&sib_lock, flags);
	if (qp->attr.qp_state < IB_QPS_RTS || (qp->user && wr)) {
		*bad = wr;
		err = -EINVAL;
	} else if (qp->sq) {
		while (wr && !(err = queue_kernel_send(qp, wr)))
			wr = wr->next;
		if (err)
			*bad = wr;
		sib_run_queues(qp);
	} else {
		for (; wr; wr = wr->next)
			send_kernel_datagram(qp, ud_wr(wr));
	}
	spin_unlock_irqrestore(&sib_lock, flags);
	return err;
}

const struct ib_device_ops sib_post_ops = {
	.post_send = post_send,
};
