// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reliable connections: SEND, RDMA WRITE and RDMA READ.  A request moves data
 * only if the path is right in both directions; otherwise nobody answers, and
 * it ends with "transport retry counter exceeded", as on a real fabric.
 */
#include "softib.h"

#define PSN_MASK 0xffffff
#define RNR_RETRY_FOREVER 7
#define RNR_WAIT_MS 655 /* the longest that a receiver can ask for */
#define MAX_ACK_WAIT_MS 250 /* OpenSM's packet lifetime would have a failing test wait 17 s */

/* The QP that accepts the packets of qp, or NULL. */
static struct sib_qp *destination(struct sib_qp *qp)
{
	const struct rdma_ah_attr *ah = &qp->attr.ah_attr;
	struct sib_hca *from = sib_hca_of(qp);
	u16 dlid = rdma_ah_get_dlid(ah);
	struct sib_hca *to = sib_owns_lid(from, dlid) ? from : from->peer;
	struct sib_qp *other;

	if (from->state != IB_PORT_ACTIVE || to->state != IB_PORT_ACTIVE || !sib_owns_lid(to, dlid))
		return NULL;
	if (rdma_ah_get_ah_flags(ah) & IB_AH_GRH && !sib_owns_gid(to, &rdma_ah_read_grh(ah)->dgid))
		return NULL;
	other = sib_find_qp(to, qp->attr.dest_qp_num);
	if (!other || other->ib.qp_type != IB_QPT_RC ||
	    (other->attr.qp_state != IB_QPS_RTR && other->attr.qp_state != IB_QPS_RTS))
		return NULL;
	if (rdma_ah_get_dlid(&other->attr.ah_attr) != sib_source_lid(from, ah) ||
	    !sib_pkeys_match(from->pkeys[qp->attr.pkey_index], to->pkeys[other->attr.pkey_index]))
		return NULL;
	return other;
}

static void copy(const struct sib_buffer *to, const struct sib_buffer *from, u32 length)
{
	static u8 packet[SIB_MTU_BYTES];
	u32 done, step;

	for (done = 0; done < length; done += step) {
		step = min_t(u32, length - done, sizeof(packet));
		sib_buffer_read(from, done, packet, step);
		sib_buffer_write(to, done, packet, step);
	}
}

static bool is_send(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_SEND || opcode == IB_WR_SEND_WITH_IMM ||
	       opcode == IB_WR_SEND_WITH_INV;
}

static struct ib_wc arrival(struct sib_qp *responder, const struct sib_send *send, u32 length)
{
	struct ib_wc wc = {
		.qp = &responder->ib,
		.opcode = send->opcode == IB_WR_RDMA_WRITE_WITH_IMM ? IB_WC_RECV_RDMA_WITH_IMM :
								      IB_WC_RECV,
		.byte_len = length,
		.src_qp = responder->attr.dest_qp_num,
		.slid = rdma_ah_get_dlid(&responder->attr.ah_attr),
	};

	if (send->opcode == IB_WR_SEND_WITH_INV) {
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = send->rkey;
	} else if (send->opcode != IB_WR_SEND) {
		wc.wc_flags = IB_WC_WITH_IMM;
		wc.ex.imm_data = send->imm_data;
	}
	return wc;
}

/* Consumes a receive request: for the data of a SEND, or only to tell of an RDMA WRITE. */
static enum ib_wc_status respond_to_send(struct sib_qp *responder, const struct sib_send *send,
					 u32 length)
{
	struct ib_wc wc = arrival(responder, send, length);
	struct sib_recv recv;

	if (!sib_take_recv(responder, &recv))
		return IB_WC_RNR_RETRY_EXC_ERR;
	wc.wr_id = recv.wr_id;
	if (wc.opcode == IB_WC_RECV) {
		wc.status = sib_check_recv(&recv, length);
		if (!wc.status)
			copy(&recv.buf, &send->buf, length);
	}
	if (!wc.status && send->opcode == IB_WR_SEND_WITH_INV &&
	    !sib_invalidate(responder->ib.pd, send->rkey))
		wc.status = IB_WC_LOC_ACCESS_ERR;
	sib_complete(responder->ib.recv_cq, &wc, send->flags & IB_SEND_SOLICITED);
	if (!wc.status)
		return IB_WC_SUCCESS;
	return wc.status == IB_WC_LOC_LEN_ERR ? IB_WC_REM_INV_REQ_ERR : IB_WC_REM_OP_ERR;
}

static enum ib_wc_status respond_to_rdma(struct sib_qp *responder, const struct sib_send *send,
					 u32 length)
{
	bool read = send->opcode == IB_WR_RDMA_READ;
	int access = read ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;
	struct ib_sge sge = { .addr = send->remote_addr, .length = length, .lkey = send->rkey };
	struct sib_buffer remote = { responder->ib.pd, &sge, 1 };

	if (!(responder->attr.qp_access_flags & access) || !sib_buffer_allows(&remote, access))
		return IB_WC_REM_ACCESS_ERR;
	if (read)
		copy(&send->buf, &remote, length);
	else
		copy(&remote, &send->buf, length);
	if (send->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		return respond_to_send(responder, send, length);
	return IB_WC_SUCCESS;
}

/* One attempt.  The two "retry exceeded" statuses are final only if sib_rc_keeps_trying() says. */
enum ib_wc_status sib_rc_send(struct sib_qp *qp, const struct sib_send *send)
{
	struct sib_qp *responder = destination(qp);
	u64 length = sib_buffer_length(&send->buf);
	enum ib_wc_status status;

	if ((u32)send->opcode > IB_WR_RDMA_READ && (qp->user || !is_send(send->opcode)))
		return IB_WC_LOC_QP_OP_ERR;
	if (length > SIB_MAX_MESSAGE)
		return IB_WC_LOC_LEN_ERR;
	if (!qp->has_sent)
		sib_tap_connection(qp);
	qp->has_sent = true;
	if (!responder || destination(responder) != qp ||
	    (qp->attr.sq_psn ^ responder->attr.rq_psn) & PSN_MASK)
		return IB_WC_RETRY_EXC_ERR;

	/* Sides that differ on the MTU disagree about any message that either would split. */
	if (qp->attr.path_mtu != responder->attr.path_mtu &&
	    length > ib_mtu_enum_to_int(min(qp->attr.path_mtu, responder->attr.path_mtu)))
		status = IB_WC_REM_INV_REQ_ERR;
	else if (is_send(send->opcode))
		status = respond_to_send(responder, send, length);
	else
		status = respond_to_rdma(responder, send, length);

	if (!status) {
		qp->attr.sq_psn = (qp->attr.sq_psn + 1) & PSN_MASK;
		responder->attr.rq_psn = qp->attr.sq_psn;
	} else if (status != IB_WC_RNR_RETRY_EXC_ERR) {
		sib_fail_qp(responder);
	}
	return status;
}

static bool out_of_patience(const struct sib_qp *qp)
{
	u64 ack_wait_ms = DIV_ROUND_UP_ULL(4096ULL << qp->attr.timeout, NSEC_PER_MSEC);
	unsigned int waited_ms = jiffies_to_msecs(jiffies - qp->stalled_at);

	if (qp->stall == SIB_RECEIVER_NOT_READY)
		return qp->attr.rnr_retry != RNR_RETRY_FOREVER &&
		       waited_ms >= qp->attr.rnr_retry * RNR_WAIT_MS;
	/* A timeout of 0 means never. */
	return qp->attr.timeout &&
	       waited_ms >= (qp->attr.retry_cnt + 1) * min_t(u64, ack_wait_ms, MAX_ACK_WAIT_MS);
}

/* Given the result of an attempt, schedules another if one is due. */
bool sib_rc_keeps_trying(struct sib_qp *qp, enum ib_wc_status status)
{
	enum sib_stall stall = SIB_FLOWING;

	if (status == IB_WC_RETRY_EXC_ERR)
		stall = SIB_UNANSWERED;
	else if (status == IB_WC_RNR_RETRY_EXC_ERR)
		stall = SIB_RECEIVER_NOT_READY;
	if (stall != qp->stall)
		qp->stalled_at = jiffies;
	qp->stall = stall;
	if (stall == SIB_FLOWING || out_of_patience(qp))
		return false;
	mod_timer(&qp->retry, jiffies + 1); /* posting a receive rings no doorbell, so poll */
	return true;
}
