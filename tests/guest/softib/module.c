// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Loading, unloading and the module's parameters. */
#include <linux/module.h>

#include "softib.h"

#define MAX_PAIRS 2

DEFINE_SPINLOCK(sib_lock);
static struct sib_hca *hcas[2 * MAX_PAIRS];

static unsigned int pairs = 1;
module_param(pairs, uint, 0444);
MODULE_PARM_DESC(pairs, "Pairs of adapters, each a subnet of its own: 1 or 2");

static unsigned int cable;

static void plug_cables(unsigned int mask)
{
	unsigned long flags;
	int i;

	spin_lock_irqsave(&sib_lock, flags);
	cable = mask;
	for (i = 0; i < pairs; i++)
		sib_set_cable(hcas[2 * i], mask & BIT(i));
	spin_unlock_irqrestore(&sib_lock, flags);
}

static int set_cable(const char *value, const struct kernel_param *kp)
{
	unsigned int mask;

	if (THIS_MODULE->state != MODULE_STATE_LIVE)
		return -EBUSY;
	if (kstrtouint(value, 0, &mask) || mask >= BIT(pairs))
		return -EINVAL;
	plug_cables(mask);
	return 0;
}
module_param_call(cable, set_cable, param_get_uint, &cable, 0644);
MODULE_PARM_DESC(cable, "At run time, bit N says whether the cable of pair N is plugged in");

static struct sib_hca *hca_named(const char *number)
{
	unsigned int index;

	if (THIS_MODULE->state != MODULE_STATE_LIVE)
		return ERR_PTR(-EBUSY);
	if (kstrtouint(number, 0, &index) || index >= 2 * pairs)
		return ERR_PTR(-EINVAL);
	return hcas[index];
}

/* Only once the link is up: without a GRH the kernel could not answer the SM's own packets. */
static int require_grh(const char *value, const struct kernel_param *kp)
{
	struct sib_hca *hca = hca_named(value);

	if (IS_ERR(hca))
		return PTR_ERR(hca);
	hca->ib.port_data[1].immutable.core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	return 0;
}
module_param_call(require_grh, require_grh, NULL, NULL, 0200);
MODULE_PARM_DESC(require_grh, "At run time, makes adapter N need a GRH, as a virtual function may");

/* Enough for the kernel to report the protocol as "opa". The adapter's MADs stay as they are. */
static int claim_omni_path(const char *value, const struct kernel_param *kp)
{
	struct sib_hca *hca = hca_named(value);

	if (IS_ERR(hca))
		return PTR_ERR(hca);
	hca->ib.port_data[1].immutable.core_cap_flags |= RDMA_CORE_CAP_OPA_MAD;
	return 0;
}
module_param_call(omni_path, claim_omni_path, NULL, NULL, 0200);
MODULE_PARM_DESC(omni_path, "At run time, makes adapter N pass for an Omni-Path one");

static void remove_hcas(int registered)
{
	int i;

	for (i = 0; i < registered; i++)
		ib_unregister_device(&hcas[i]->ib);
	for (i = 0; i < ARRAY_SIZE(hcas); i++)
		if (hcas[i])
			ib_dealloc_device(&hcas[i]->ib);
}

static int __init softib_init(void)
{
	int i, err;

	if (pairs < 1 || pairs > MAX_PAIRS)
		return -EINVAL;
	cable = BIT(pairs) - 1;
	for (i = 0; i < 2 * pairs; i++) {
		hcas[i] = sib_new_hca(i);
		if (!hcas[i]) {
			remove_hcas(0);
			return -ENOMEM;
		}
	}
	for (i = 0; i < 2 * pairs; i++)
		hcas[i]->peer = hcas[i ^ 1];
	for (i = 0; i < 2 * pairs; i++) {
		err = ib_register_device(&hcas[i]->ib, "softib%d", NULL);
		if (err) {
			remove_hcas(i);
			return err;
		}
	}
	sib_add_tap();
	return 0;
}

static void __exit softib_exit(void)
{
	/*
	 * With the links down, no adapter raises an event on a peer that has gone,
	 * and IPoIB does not wait for the SA to confirm that it left its groups.
	 */
	kernel_param_lock(THIS_MODULE);
	plug_cables(0);
	kernel_param_unlock(THIS_MODULE);
	flush_workqueue(ib_wq);
	remove_hcas(2 * pairs);
	sib_remove_tap();
}

module_init(softib_init);
module_exit(softib_exit);
MODULE_DESCRIPTION("Back-to-back software InfiniBand adapters for tests");
MODULE_LICENSE("Dual MIT/GPL");
