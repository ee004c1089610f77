// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Datagrams: QP0, QP1 and UD, unicast and multicast.  What cannot arrive is dropped. */
#include "softib.h"

#define PERMISSIVE_LID 0xffff
#define FIRST_MLID 0xc000

struct packet {
	struct ib_wc wc; /* the fields that the sender determines */
	u32 dest_qp, qkey, length;
	u16 dlid;
	__be16 pkey;
	bool solicited;
	struct ib_grh grh;
	u8 payload[SIB_MTU_BYTES];
};

/* The index of the P_Key under which qp accepts the packet, or -1. */
static int accepting_pkey(struct sib_qp *qp, const struct packet *p)
{
	int i;

	if (qp->ib.qp_type == IB_QPT_SMI)
		return 0;
	if (p->qkey != qp->attr.qkey)
		return -1;
	for (i = 0; i < SIB_PKEYS; i++)
		if ((qp->ib.qp_type == IB_QPT_GSI || i == qp->attr.pkey_index) &&
		    sib_pkeys_match(sib_hca_of(qp)->pkeys[i], p->pkey))
			return i;
	return -1;
}

static void receive(struct sib_qp *qp, const struct packet *p)
{
	enum ib_qp_state state = qp->attr.qp_state;
	int pkey_index = accepting_pkey(qp, p);
	struct ib_wc wc = p->wc;
	struct sib_recv recv;

	if (qp->ib.qp_type == IB_QPT_RC || (state != IB_QPS_RTR && state != IB_QPS_RTS) ||
	    pkey_index < 0 || !sib_take_recv(qp, &recv))
		return;
	wc.wr_id = recv.wr_id;
	wc.qp = &qp->ib;
	wc.pkey_index = pkey_index;
	if (p->dlid < FIRST_MLID)
		wc.dlid_path_bits = p->dlid & (BIT(sib_lmc(sib_hca_of(qp))) - 1);
	wc.status = sib_check_recv(&recv, wc.byte_len);
	if (!wc.status) {
		sib_buffer_write(&recv.buf, 0, &p->grh, sizeof(p->grh));
		sib_buffer_write(&recv.buf, sizeof(p->grh), p->payload, p->length);
	}
	sib_complete(qp->ib.recv_cq, &wc, p->solicited);
}

static void arrive(struct sib_hca *h, const struct packet *p)
{
	struct sib_member *m;
	struct sib_qp *qp;

	if (p->dlid >= FIRST_MLID && p->dlid != PERMISSIVE_LID) {
		list_for_each_entry(m, &h->groups, node)
			if (m->mlid == p->dlid && !memcmp(&m->mgid, &p->grh.dgid, sizeof(m->mgid)))
				receive(m->qp, p);
	} else if (sib_owns_lid(h, p->dlid) || (p->dlid == PERMISSIVE_LID && !p->dest_qp)) {
		qp = sib_find_qp(h, p->dest_qp);
		if (qp)
			receive(qp, p);
	}
}

static void transmit(struct sib_hca *h, const struct packet *p)
{
	bool smp = !p->wc.src_qp;

	/* SMPs flow from Init on.  Data needs an Active sender and an Armed receiver. */
	if (smp != !p->dest_qp || (!smp && h->state != IB_PORT_ACTIVE))
		return;
	if (p->dlid != PERMISSIVE_LID)
		arrive(h, p);
	if (!sib_owns_lid(h, p->dlid) && h->peer->state >= (smp ? IB_PORT_INIT : IB_PORT_ARMED))
		arrive(h->peer, p);
}

static struct ib_grh make_grh(struct sib_hca *h, const struct ib_global_route *route, u32 length)
{
	return (struct ib_grh){
		.version_tclass_flow =
			cpu_to_be32(6 << 28 | route->traffic_class << 20 | route->flow_label),
		.paylen = cpu_to_be16(ALIGN(length, 4) + 24), /* BTH, DETH, ICRC */
		.next_hdr = 0x1b,
		.hop_limit = route->hop_limit,
		.sgid = sib_gid(h, route->sgid_index),
		.dgid = route->dgid,
	};
}

enum ib_wc_status sib_ud_send(struct sib_qp *qp, const struct sib_send *send)
{
	static struct packet p; /* too big for the stack */
	bool immediate = send->opcode == IB_WR_SEND_WITH_IMM;
	u64 length = sib_buffer_length(&send->buf);
	struct sib_hca *h = sib_hca_of(qp);

	if ((send->opcode != IB_WR_SEND && !immediate) || !send->ah ||
	    send->pkey_index >= SIB_PKEYS)
		return IB_WC_LOC_QP_OP_ERR;
	if (length > SIB_MTU_BYTES)
		return IB_WC_LOC_LEN_ERR;
	sib_buffer_read(&send->buf, 0, p.payload, length);
	p.length = length;
	p.dlid = rdma_ah_get_dlid(send->ah);
	p.dest_qp = send->remote_qpn;
	p.qkey = send->remote_qkey & IB_QP_SET_QKEY ? qp->attr.qkey : send->remote_qkey;
	p.pkey = h->pkeys[send->pkey_index];
	p.solicited = send->flags & IB_SEND_SOLICITED;
	p.wc = (struct ib_wc){
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(p.grh) + length,
		.ex.imm_data = send->imm_data,
		.wc_flags = immediate ? IB_WC_WITH_IMM : 0,
		.src_qp = qp->ib.qp_num,
		.sl = rdma_ah_get_sl(send->ah),
		.slid = p.dlid == PERMISSIVE_LID ? PERMISSIVE_LID : sib_source_lid(h, send->ah),
	};
	p.grh = (struct ib_grh){};
	if (rdma_ah_get_ah_flags(send->ah) & IB_AH_GRH) {
		p.wc.wc_flags |= IB_WC_GRH;
		p.grh = make_grh(h, rdma_ah_read_grh(send->ah), length);
	}
	if (qp->ib.qp_type == IB_QPT_GSI)
		sib_tap(h, send->ah, p.pkey, p.payload);
	transmit(h, &p);
	return IB_WC_SUCCESS;
}
