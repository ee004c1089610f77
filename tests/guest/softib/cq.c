// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Completion queues: a mapped ring for user space, a list for the kernel. */
#include "softib.h"

struct sib_cqe {
	struct list_head node;
	struct ib_wc wc;
};

static bool add_for_user(struct sib_cq *cq, const struct ib_wc *wc)
{
	struct ib_uverbs_wc *slot = sib_ring_vacancy(cq->ring);

	if (!slot)
		return false;
	*slot = (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = wc->wc_flags,
		.pkey_index = wc->pkey_index,
		.slid = wc->slid,
		.sl = wc->sl,
		.dlid_path_bits = wc->dlid_path_bits,
		.port_num = 1,
	};
	sib_ring_push(cq->ring);
	return true;
}

static bool add_for_kernel(struct sib_cq *cq, const struct ib_wc *wc)
{
	struct sib_cqe *cqe = kmalloc(sizeof(*cqe), GFP_ATOMIC);

	if (!cqe)
		return false;
	cqe->wc = *wc;
	cqe->wc.port_num = 1;
	list_add_tail(&cqe->node, &cq->done);
	return true;
}

void sib_complete(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited)
{
	struct ib_event overrun = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};
	struct sib_cq *cq = to_sib(cq, ibcq);

	if (!(cq->ring ? add_for_user(cq, wc) : add_for_kernel(cq, wc))) {
		if (ibcq->event_handler)
			ibcq->event_handler(&overrun, ibcq->cq_context);
	} else if (cq->armed & IB_CQ_NEXT_COMP || (cq->armed && (solicited || wc->status))) {
		cq->armed = 0;
		/* Kernel consumers post while holding locks that their handlers take. */
		if (cq->ring)
			ibcq->comp_handler(ibcq, ibcq->cq_context);
		else
			tasklet_schedule(&cq->notify);
	}
}

/* The kernel's completions point at their QP, so they must not outlive it. */
void sib_forget_completions(struct ib_cq *ibcq, struct sib_qp *qp)
{
	struct sib_cqe *cqe, *next;

	list_for_each_entry_safe(cqe, next, &to_sib(cq, ibcq)->done, node) {
		if (cqe->wc.qp == &qp->ib) {
			list_del(&cqe->node);
			kfree(cqe);
		}
	}
}

static void notify(struct tasklet_struct *t)
{
	struct sib_cq *cq = from_tasklet(cq, t, notify);

	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct sib_cq *cq = to_sib(cq, ibcq);
	struct rxe_create_cq_resp resp = {};
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	if (attr->cqe > SIB_MAX_CQE || (udata && udata->outlen < sizeof(resp)))
		return -EINVAL;
	ibcq->cqe = attr->cqe;
	INIT_LIST_HEAD(&cq->done);
	tasklet_setup(&cq->notify, notify);
	if (!udata)
		return 0;

	cq->ring = sib_new_ring(attr->cqe, sizeof(struct ib_uverbs_wc), udata, &resp.mi);
	if (!cq->ring)
		return -ENOMEM;
	ibcq->cqe = cq->ring->mask;
	err = ib_copy_to_udata(udata, &resp, sizeof(resp));
	if (err)
		sib_free_ring(cq->ring);
	return err;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct sib_cq *cq = to_sib(cq, ibcq);

	tasklet_kill(&cq->notify);
	sib_free_ring(cq->ring);
	return 0;
}

static int poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	struct sib_cqe *cqe, *next;
	unsigned long flags;
	int n = 0;

	spin_lock_irqsave(&sib_lock, flags);
	list_for_each_entry_safe(cqe, next, &to_sib(cq, ibcq)->done, node) {
		if (n == max)
			break;
		wc[n++] = cqe->wc;
		list_del(&cqe->node);
		kfree(cqe);
	}
	spin_unlock_irqrestore(&sib_lock, flags);
	return n;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags how)
{
	struct sib_cq *cq = to_sib(cq, ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&sib_lock, flags);
	cq->armed |= how & IB_CQ_SOLICITED_MASK;
	missed = (how & IB_CQ_REPORT_MISSED_EVENTS) && !list_empty(&cq->done);
	spin_unlock_irqrestore(&sib_lock, flags);
	return missed;
}

const struct ib_device_ops sib_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, sib_cq, ib),
};
