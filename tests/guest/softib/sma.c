// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The subnet management agent: what a subnet manager reads and sets. */
#include "softib.h"

static u16 set_port_info(struct sib_hca *h, const struct ib_port_info *in)
{
	struct ib_port_info *pi = &h->info;
	u8 state = in->linkspeed_portstate & 15, phys = in->portphysstate_linkdown >> 4;

	/* The SM may take a port down, or one step up from Init. */
	if (phys > IB_PORT_PHYS_STATE_DISABLED || state == IB_PORT_INIT || state > IB_PORT_ACTIVE ||
	    state > h->state + 1)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	if (pi->gid_prefix != in->gid_prefix)
		sib_raise(h, IB_EVENT_GID_CHANGE);
	if (pi->lid != in->lid || sib_lmc(h) != (in->mkeyprot_resv_lmc & 7))
		sib_raise(h, IB_EVENT_LID_CHANGE);
	if (pi->sm_lid != in->sm_lid ||
	    (pi->neighbormtu_mastersmsl ^ in->neighbormtu_mastersmsl) & 15)
		sib_raise(h, IB_EVENT_SM_CHANGE);
	if (in->clientrereg_resv_subnetto & 0x80)
		sib_raise(h, IB_EVENT_CLIENT_REREGISTER);

	pi->mkey = in->mkey; /* stored, never enforced */
	pi->mkey_lease_period = in->mkey_lease_period;
	pi->gid_prefix = in->gid_prefix;
	pi->lid = in->lid;
	pi->sm_lid = in->sm_lid;
	pi->mkeyprot_resv_lmc = in->mkeyprot_resv_lmc;
	pi->neighbormtu_mastersmsl = in->neighbormtu_mastersmsl;
	pi->clientrereg_resv_subnetto = in->clientrereg_resv_subnetto & 0x1f;
	pi->localphyerrors_overrunerrors = in->localphyerrors_overrunerrors;

	if (phys)
		h->disabled = phys == IB_PORT_PHYS_STATE_DISABLED;
	if (phys || state == IB_PORT_DOWN)
		sib_retrain_link(h);
	else if (state > h->state)
		sib_set_port_state(h, state);
	return 0;
}

/* Get or set a table that has one block.  Returns whether it changed. */
static bool access_table(void *table, size_t size, u8 *data, bool set)
{
	bool changed = set && memcmp(table, data, size);

	if (set)
		memcpy(table, data, size);
	memset(data, 0, IB_SMP_DATA_SIZE);
	memcpy(data, table, size);
	return changed;
}

/* Turns a request's data into the reply's, and returns the MAD status. */
static u16 sma(struct sib_hca *h, struct ib_smp *smp)
{
	bool set = smp->method == IB_MGMT_METHOD_SET;
	u32 mod = be32_to_cpu(smp->attr_mod);
	struct ib_port_info *pi = (void *)smp->data;
	struct ib_node_info ni = {
		.base_version = 1,
		.class_version = 1,
		.node_type = RDMA_NODE_IB_CA,
		.num_ports = 1,
		.local_port_num = 1,
		.partition_cap = cpu_to_be16(SIB_PKEYS),
		.sys_guid = h->ib.node_guid,
		.node_guid = h->ib.node_guid,
		.port_guid = h->guids[0],
	};
	u16 status;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		access_table(h->ib.node_desc, IB_DEVICE_NODE_DESC_MAX, smp->data, false);
		return set ? IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB : 0;
	case IB_SMP_ATTR_NODE_INFO:
		access_table(&ni, sizeof(ni), smp->data, false);
		return set ? IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB : 0;
	case IB_SMP_ATTR_PORT_INFO:
		if ((mod & 0xff) > 1)
			break;
		status = set ? set_port_info(h, pi) : 0;
		*pi = h->info;
		pi->linkspeed_portstate |= h->state;
		pi->portphysstate_linkdown |= sib_phys_state(h) << 4;
		return status;
	case IB_SMP_ATTR_PKEY_TABLE:
		if (mod & 0xffff)
			break;
		if (access_table(h->pkeys, sizeof(h->pkeys), smp->data, set))
			sib_raise(h, IB_EVENT_PKEY_CHANGE);
		return 0;
	case IB_SMP_ATTR_GUID_INFO:
		if (mod)
			break;
		memcpy(smp->data, h->guids, sizeof(h->guids[0])); /* read-only */
		if (access_table(h->guids, sizeof(h->guids), smp->data, set))
			sib_raise(h, IB_EVENT_GID_CHANGE);
		return 0;
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
		access_table(h->sl2vl, sizeof(h->sl2vl), smp->data, set);
		return 0;
	default:
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
	return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
}

static int process_mad(struct ib_device *dev, int mad_flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *hdr = &in->mad_hdr;
	bool directed = hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	unsigned long flags;

	/* Other classes, replies, traps and SMInfo belong to registered agents. */
	if ((!directed && hdr->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED) ||
	    (hdr->method != IB_MGMT_METHOD_GET && hdr->method != IB_MGMT_METHOD_SET) ||
	    hdr->attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	spin_lock_irqsave(&sib_lock, flags);
	out->mad_hdr.status = cpu_to_be16(sma(to_sib(hca, dev), (struct ib_smp *)out));
	spin_unlock_irqrestore(&sib_lock, flags);
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	if (directed)
		out->mad_hdr.status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops sib_sma_ops = {
	.process_mad = process_mad,
};
