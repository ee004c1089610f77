// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Which queue pairs listen to which multicast groups. */
#include "softib.h"

/* Removes qp from one group, or from all of them if mgid is NULL. */
int sib_leave_groups(struct sib_qp *qp, const union ib_gid *mgid)
{
	struct sib_member *m, *next;
	int err = -EINVAL;

	list_for_each_entry_safe(m, next, &sib_hca_of(qp)->groups, node) {
		if (m->qp == qp && (!mgid || !memcmp(&m->mgid, mgid, sizeof(*mgid)))) {
			list_del(&m->node);
			kfree(m);
			err = 0;
		}
	}
	return err;
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	struct sib_member *m = kmalloc(sizeof(*m), GFP_KERNEL);
	unsigned long flags;

	if (!m)
		return -ENOMEM;
	*m = (struct sib_member){ .qp = to_sib(qp, ibqp), .mgid = *mgid, .mlid = mlid };
	spin_lock_irqsave(&sib_lock, flags);
	sib_leave_groups(m->qp, mgid); /* attaching twice is attaching once */
	list_add_tail(&m->node, &sib_hca_of(m->qp)->groups);
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	unsigned long flags;
	int err;

	spin_lock_irqsave(&sib_lock, flags);
	err = sib_leave_groups(to_sib(qp, ibqp), mgid);
	spin_unlock_irqrestore(&sib_lock, flags);
	return err;
}

const struct ib_device_ops sib_mcast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
