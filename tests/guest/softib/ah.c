// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Address handles. */
#include "softib.h"

static DEFINE_IDR(user_ahs);

const struct rdma_ah_attr *sib_find_ah(struct ib_pd *pd, u32 number)
{
	struct sib_ah *ah = idr_find(&user_ahs, number);

	return ah && ah->ib.pd == pd ? &ah->attr : NULL;
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct sib_ah *ah = to_sib(ah, ibah);

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL; /* the copy holds no reference */
	return 0;
}

static int destroy_ah(struct ib_ah *ibah, u32 destroy_flags)
{
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	idr_remove(&user_ahs, to_sib(ah, ibah)->number);
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

static int create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	struct sib_ah *ah = to_sib(ah, ibah);
	struct rxe_create_ah_resp resp = {};
	unsigned long flags;
	int number, err;

	if (udata->outlen < sizeof(resp))
		return -EINVAL;
	create_ah(ibah, init, udata);
	/* Given 0, the provider would describe the destination itself, as an IP address. */
	spin_lock_irqsave(&sib_lock, flags);
	number = idr_alloc_cyclic(&user_ahs, ah, 1, 0, GFP_ATOMIC);
	spin_unlock_irqrestore(&sib_lock, flags);
	if (number < 0)
		return number;
	ah->number = number;
	resp.ah_num = number;
	err = ib_copy_to_udata(udata, &resp, sizeof(resp));
	if (err)
		destroy_ah(ibah, 0);
	return err;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_sib(ah, ibah)->attr;
	return 0;
}

const struct ib_device_ops sib_ah_ops = {
	.create_ah = create_ah,
	.create_user_ah = create_user_ah,
	.destroy_ah = destroy_ah,
	.query_ah = query_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, sib_ah, ib),
};
