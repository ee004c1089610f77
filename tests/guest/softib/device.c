// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An adapter as it leaves the factory, and the verbs that keep no state. */
#include <linux/module.h>

#include "softib.h"

#define BASE_GUID 0x0200000000000000ULL /* locally administered */

static int query_device(struct ib_device *dev, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = dev->node_guid,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_MEM_MGT_EXTENSIONS,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = 1024,
		.max_qp_wr = SIB_MAX_WR,
		.max_send_sge = SIB_MAX_SGE,
		.max_recv_sge = SIB_MAX_SGE,
		.max_sge_rd = SIB_MAX_SGE,
		.max_qp_rd_atom = SIB_MAX_READS,
		.max_qp_init_rd_atom = SIB_MAX_READS,
		.max_res_rd_atom = 1024 * SIB_MAX_READS,
		.max_srq = 1024,
		.max_srq_wr = SIB_MAX_WR,
		.max_srq_sge = SIB_MAX_SGE,
		.max_cq = 1024,
		.max_cqe = SIB_MAX_CQE,
		.max_pd = 1024,
		.max_ah = 1 << 16,
		.max_mr = 1 << 16,
		.max_mr_size = SZ_1G,
		.max_fast_reg_page_list_len = SIB_MAX_FAST_PAGES,
		.page_size_cap = PAGE_SIZE,
		.max_mcast_grp = 1024,
		.max_mcast_qp_attach = 1024,
		.max_total_mcast_qp_attach = 1 << 20,
		.max_pkeys = SIB_PKEYS,
	};
	return 0;
}

static int pd_nop(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void ucontext_nop(struct ib_ucontext *context)
{
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	/* Makes libibverbs bind its stock rxe provider. */
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = 2,

	.query_device = query_device,
	.alloc_pd = pd_nop,
	.dealloc_pd = pd_nop,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = ucontext_nop,
	/* Its presence lets the module go while programs have the device open. */
	.disassociate_ucontext = ucontext_nop,

	INIT_RDMA_OBJ_SIZE(ib_pd, sib_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, sib_ucontext, ib),
};

static const struct ib_device_ops *const all_ops[] = {
	&device_ops,   &sib_ah_ops,   &sib_cq_ops,   &sib_fastreg_ops, &sib_mcast_ops,
	&sib_mr_ops,   &sib_port_ops, &sib_post_ops, &sib_qp_ops,      &sib_recv_ops,
	&sib_ring_ops, &sib_sma_ops,  &sib_srq_ops,
};

/* 4X SDR, one data VL */
static const struct ib_port_info initial_port_info = {
	.gid_prefix = cpu_to_be64(0xfe80ULL << 48),
	.cap_mask = cpu_to_be32(IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP |
				IB_PORT_CLIENT_REG_SUP),
	.local_port_num = 1,
	.guid_cap = SIB_GUIDS,
	.link_width_enabled = 3,
	.link_width_supported = 3,
	.link_width_active = 2,
	.linkspeed_portstate = 1 << 4,
	.linkspeedactive_enabled = 1 << 4 | 1,
	.portphysstate_linkdown = IB_PORT_PHYS_STATE_POLLING,
	.neighbormtu_mastersmsl = SIB_MTU << 4,
	.inittypereply_mtucap = SIB_MTU,
	.vlcap_inittype = 1 << 4,
	.operationalvl_pei_peo_fpi_fpo = 1 << 4,
	.resv_resptimevalue = 16,
};

struct sib_hca *sib_new_hca(int index)
{
	struct sib_hca *h = ib_alloc_device(sib_hca, ib);
	int i;

	if (!h)
		return NULL;
	h->ib.node_type = RDMA_NODE_IB_CA;
	h->ib.node_guid = cpu_to_be64(BASE_GUID | (index + 1) << 8);
	h->ib.phys_port_cnt = 1;
	h->ib.num_comp_vectors = 1;
	h->ib.uverbs_cmd_mask |=
		BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	snprintf(h->ib.node_desc, sizeof(h->ib.node_desc), "softib%d", index);
	for (i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(&h->ib, all_ops[i]);

	INIT_LIST_HEAD(&h->qps);
	INIT_LIST_HEAD(&h->groups);
	h->last_qpn = (index + 1) << 16; /* apart, so that a QP number of the wrong port misses */
	h->cabled = true;
	h->state = IB_PORT_INIT;
	h->pkeys[0] = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	h->guids[0] = h->ib.node_guid | cpu_to_be64(1);
	h->info = initial_port_info;
	return h;
}
