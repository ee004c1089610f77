// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The life and the attributes of queue pairs. */
#include "softib.h"

struct sib_qp *sib_find_qp(struct sib_hca *h, u32 qpn)
{
	struct sib_qp *qp;

	list_for_each_entry(qp, &h->qps, node)
		if (qp->ib.qp_num == qpn)
			return qp;
	return NULL;
}

/* The queues are flushed later, since the caller may be in the middle of one of them. */
void sib_fail_qp(struct sib_qp *qp)
{
	qp->attr.qp_state = IB_QPS_ERR;
	mod_timer(&qp->retry, jiffies);
}

static void retry(struct timer_list *t)
{
	struct sib_qp *qp = from_timer(qp, t, retry);
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	sib_run_queues(qp);
	spin_unlock_irqrestore(&sib_lock, flags);
}

static void reset(struct sib_qp *qp)
{
	qp->attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET, .cap = qp->attr.cap };
	qp->stall = SIB_FLOWING;
	qp->left_srq = false;
	qp->has_sent = false;
	if (qp->rq)
		sib_ring_clear(qp->rq);
	if (qp->sq)
		sib_ring_clear(qp->sq);
	sib_forget_completions(qp->ib.recv_cq, qp);
	sib_forget_completions(qp->ib.send_cq, qp);
}

static bool supported(const struct ib_qp_init_attr *init, bool user)
{
	if (init->create_flags || !init->send_cq || !init->recv_cq)
		return false;
	if (init->qp_type == IB_QPT_SMI || init->qp_type == IB_QPT_GSI)
		return !user;
	return init->qp_type == IB_QPT_UD || init->qp_type == IB_QPT_RC;
}

static bool within_limits(const struct ib_qp_cap *cap)
{
	return cap->max_send_wr <= SIB_MAX_WR && cap->max_recv_wr <= SIB_MAX_WR &&
	       cap->max_send_sge <= SIB_MAX_SGE && cap->max_recv_sge <= SIB_MAX_SGE &&
	       cap->max_inline_data <= SIB_MAX_INLINE;
}

static size_t send_size(const struct sib_qp *qp)
{
	size_t sges = qp->attr.cap.max_send_sge * sizeof(struct ib_sge);

	if (!qp->user)
		return sizeof(struct sib_kernel_send) + sges;
	return sizeof(struct rxe_send_wqe) + max_t(size_t, sges, qp->attr.cap.max_inline_data);
}

static int create_rings(struct sib_qp *qp, struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &qp->attr.cap;
	size_t recv = sib_recv_size(cap->max_recv_sge);
	struct rxe_create_qp_resp resp = {};

	if (udata && udata->outlen < sizeof(resp))
		return -EINVAL;
	if (!qp->ib.srq) {
		qp->rq = sib_new_ring(cap->max_recv_wr, recv, udata, &resp.rq_mi);
		if (!qp->rq)
			return -ENOMEM;
	}
	if (udata || qp->ib.qp_type == IB_QPT_RC) {
		qp->sq = sib_new_ring(cap->max_send_wr, send_size(qp), udata, &resp.sq_mi);
		if (!qp->sq)
			return -ENOMEM;
	}
	return udata ? ib_copy_to_udata(udata, &resp, sizeof(resp)) : 0;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	struct sib_hca *h = sib_hca_of(qp);
	unsigned long flags;
	int err;

	if (!supported(init, udata))
		return -EOPNOTSUPP;
	if (!within_limits(&init->cap))
		return -EINVAL;
	qp->attr.cap = init->cap;
	qp->user = udata;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	timer_setup(&qp->retry, retry, 0);
	err = create_rings(qp, udata);
	if (err) {
		sib_free_ring(qp->rq);
		sib_free_ring(qp->sq);
		return err;
	}

	spin_lock_irqsave(&sib_lock, flags);
	if (init->qp_type == IB_QPT_SMI || init->qp_type == IB_QPT_GSI)
		ibqp->qp_num = init->qp_type == IB_QPT_GSI;
	else
		ibqp->qp_num = ++h->last_qpn;
	list_add_tail(&qp->node, &h->qps);
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

static bool valid_change(struct sib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : qp->attr.qp_state;

	if (mask & IB_QP_PKEY_INDEX && attr->pkey_index >= SIB_PKEYS)
		return false;
	if (mask & IB_QP_PATH_MTU && (attr->path_mtu < IB_MTU_256 || attr->path_mtu > SIB_MTU))
		return false;
	if (mask & IB_QP_TIMEOUT && attr->timeout > 31)
		return false;
	return next <= IB_QPS_ERR && next != IB_QPS_SQD &&
	       ib_modify_qp_is_ok(qp->attr.qp_state, next, qp->ib.qp_type, mask);
}

static void store_attributes(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
#define STORE(bit, field) (to->field = mask & (bit) ? from->field : to->field)
	STORE(IB_QP_STATE, qp_state);
	STORE(IB_QP_ACCESS_FLAGS, qp_access_flags);
	STORE(IB_QP_PKEY_INDEX, pkey_index);
	STORE(IB_QP_PORT, port_num);
	STORE(IB_QP_QKEY, qkey);
	STORE(IB_QP_AV, ah_attr);
	STORE(IB_QP_PATH_MTU, path_mtu);
	STORE(IB_QP_TIMEOUT, timeout);
	STORE(IB_QP_RETRY_CNT, retry_cnt);
	STORE(IB_QP_RNR_RETRY, rnr_retry);
	STORE(IB_QP_MIN_RNR_TIMER, min_rnr_timer);
	STORE(IB_QP_RQ_PSN, rq_psn);
	STORE(IB_QP_SQ_PSN, sq_psn);
	STORE(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	STORE(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	STORE(IB_QP_DEST_QPN, dest_qp_num);
#undef STORE
	to->ah_attr.grh.sgid_attr = NULL; /* the copy holds no reference */
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	unsigned long flags;
	bool valid;

	spin_lock_irqsave(&sib_lock, flags);
	valid = valid_change(qp, attr, mask);
	if (valid) {
		store_attributes(&qp->attr, attr, mask);
		if (qp->attr.qp_state == IB_QPS_RESET)
			reset(qp);
		sib_run_queues(qp);
	}
	spin_unlock_irqrestore(&sib_lock, flags);
	return valid ? 0 : -EINVAL;
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	*attr = qp->attr;
	spin_unlock_irqrestore(&sib_lock, flags);
	attr->cur_qp_state = attr->qp_state;
	*init = (struct ib_qp_init_attr){
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
	};
	return 0;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	reset(qp);
	sib_leave_groups(qp, NULL);
	list_del(&qp->node);
	spin_unlock_irqrestore(&sib_lock, flags);
	del_timer_sync(&qp->retry);
	sib_free_ring(qp->rq);
	sib_free_ring(qp->sq);
	return 0;
}

const struct ib_device_ops sib_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, sib_qp, ib),
};
