// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A port's addresses, link state and events. */
#include "softib.h"

#define FULL_MEMBER 0x8000

u8 sib_lmc(const struct sib_hca *h)
{
	return h->info.mkeyprot_resv_lmc & 7;
}

bool sib_owns_lid(const struct sib_hca *h, u16 lid)
{
	return h->info.lid && lid >> sib_lmc(h) == be16_to_cpu(h->info.lid) >> sib_lmc(h);
}

u16 sib_source_lid(const struct sib_hca *h, const struct rdma_ah_attr *ah)
{
	return be16_to_cpu(h->info.lid) | (rdma_ah_get_path_bits(ah) & (BIT(sib_lmc(h)) - 1));
}

union ib_gid sib_gid(const struct sib_hca *h, u8 index)
{
	return (union ib_gid){ .global = { h->info.gid_prefix, h->guids[index % SIB_GUIDS] } };
}

bool sib_owns_gid(const struct sib_hca *h, const union ib_gid *gid)
{
	int i;

	for (i = 0; i < SIB_GUIDS; i++)
		if (h->guids[i] && h->guids[i] == gid->global.interface_id)
			return gid->global.subnet_prefix == h->info.gid_prefix;
	return false;
}

/* The same valid partition, of which at least one side is a full member */
bool sib_pkeys_match(__be16 a, __be16 b)
{
	u16 x = be16_to_cpu(a), y = be16_to_cpu(b);

	return (x & ~FULL_MEMBER) && !((x ^ y) & ~FULL_MEMBER) && ((x | y) & FULL_MEMBER);
}

u8 sib_phys_state(const struct sib_hca *h)
{
	if (h->disabled)
		return IB_PORT_PHYS_STATE_DISABLED;
	if (!h->cabled || h->peer->disabled)
		return IB_PORT_PHYS_STATE_POLLING;
	return IB_PORT_PHYS_STATE_LINK_UP;
}

void sib_raise(struct sib_hca *h, enum ib_event_type type)
{
	struct ib_event ev = { .device = &h->ib, .event = type, .element.port_num = 1 };

	ib_dispatch_event(&ev); /* only queues work */
}

void sib_set_port_state(struct sib_hca *h, enum ib_port_state state)
{
	bool was_active = h->state == IB_PORT_ACTIVE;

	h->state = state;
	if (was_active != (state == IB_PORT_ACTIVE))
		sib_raise(h, was_active ? IB_EVENT_PORT_ERR : IB_EVENT_PORT_ACTIVE);
}

void sib_retrain_link(struct sib_hca *h)
{
	bool up = sib_phys_state(h) == IB_PORT_PHYS_STATE_LINK_UP;

	sib_set_port_state(h, up ? IB_PORT_INIT : IB_PORT_DOWN);
	sib_set_port_state(h->peer, h->state);
}

void sib_set_cable(struct sib_hca *h, bool plugged)
{
	if (h->cabled == plugged)
		return;
	h->cabled = plugged;
	h->peer->cabled = plugged;
	sib_retrain_link(h);
}

static int query_port(struct ib_device *dev, u32 port, struct ib_port_attr *attr)
{
	struct sib_hca *h = to_sib(hca, dev);
	struct ib_port_info *pi = &h->info;
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	*attr = (struct ib_port_attr){
		.state = h->state,
		.phys_state = sib_phys_state(h),
		.subnet_prefix = be64_to_cpu(pi->gid_prefix),
		.lid = be16_to_cpu(pi->lid),
		.lmc = sib_lmc(h),
		.sm_lid = be16_to_cpu(pi->sm_lid),
		.sm_sl = pi->neighbormtu_mastersmsl & 15,
		.subnet_timeout = pi->clientrereg_resv_subnetto,
		.port_cap_flags = be32_to_cpu(pi->cap_mask),
		.max_mtu = SIB_MTU,
		.active_mtu = SIB_MTU,
		.max_msg_sz = SIB_MAX_MESSAGE,
		.max_vl_num = 1,
		.gid_tbl_len = SIB_GUIDS,
		.pkey_tbl_len = SIB_PKEYS,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_SDR,
	};
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

/* Opening /dev/infiniband/issmN sets IsSM through this. */
static int modify_port(struct ib_device *dev, u32 port, int mask, struct ib_port_modify *m)
{
	struct ib_port_info *pi = &to_sib(hca, dev)->info;
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	pi->cap_mask |= cpu_to_be32(m->set_port_cap_mask);
	pi->cap_mask &= ~cpu_to_be32(m->clr_port_cap_mask);
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

static int get_port_immutable(struct ib_device *dev, u32 port, struct ib_port_immutable *imm)
{
	imm->pkey_tbl_len = SIB_PKEYS;
	imm->gid_tbl_len = SIB_GUIDS;
	imm->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	imm->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_gid(struct ib_device *dev, u32 port, int index, union ib_gid *gid)
{
	*gid = sib_gid(to_sib(hca, dev), index);
	return 0;
}

static int query_pkey(struct ib_device *dev, u32 port, u16 index, u16 *pkey)
{
	if (index >= SIB_PKEYS)
		return -EINVAL;
	*pkey = be16_to_cpu(to_sib(hca, dev)->pkeys[index]);
	return 0;
}

const struct ib_device_ops sib_port_ops = {
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};
