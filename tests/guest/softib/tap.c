// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Records the connection requests and the path queries that the adapters send,
 * and the path of each RC queue pair when it first sends.
 * Reading softib/tap in debugfs gives them as struct record; writing forgets them.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#include "softib.h"

#define MAX_RECORDS 4096

struct record {
	__be64 port_guid;
	__be16 dlid, pkey;
	u8 sl;
	u8 rc_mtu; /* 0 for a MAD */
	u8 mad[IB_MGMT_MAD_SIZE];
} __packed;

static struct record records[MAX_RECORDS];
static size_t seen; /* may exceed MAX_RECORDS */
static struct dentry *folder;

static bool of_interest(const struct ib_mad_hdr *mad)
{
	if (mad->mgmt_class == IB_MGMT_CLASS_CM)
		return mad->attr_id == CM_REQ_ATTR_ID || mad->attr_id == CM_SIDR_REQ_ATTR_ID;
	return mad->mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	       mad->attr_id == cpu_to_be16(IB_SA_ATTR_PATH_REC) &&
	       (mad->method == IB_MGMT_METHOD_GET || mad->method == IB_SA_METHOD_GET_TABLE);
}

/* The acknowledgements of a table look like the query for it. */
static bool steers_transfer(const struct ib_rmpp_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	       mad->rmpp_hdr.rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE &&
	       mad->rmpp_hdr.rmpp_type != IB_MGMT_RMPP_TYPE_DATA;
}

/* Returns NULL if there is no room. */
static struct record *add_record(struct sib_hca *h, const struct rdma_ah_attr *ah, __be16 pkey)
{
	struct record *record;

	if (++seen > MAX_RECORDS)
		return NULL;
	record = &records[seen - 1];
	*record = (struct record){
		.port_guid = h->guids[0],
		.dlid = cpu_to_be16(rdma_ah_get_dlid(ah)),
		.pkey = pkey,
		.sl = rdma_ah_get_sl(ah),
	};
	return record;
}

void sib_tap(struct sib_hca *h, const struct rdma_ah_attr *ah, __be16 pkey, const void *mad)
{
	struct record *record;

	if (!of_interest(mad) || steers_transfer(mad))
		return;
	record = add_record(h, ah, pkey);
	if (record)
		memcpy(record->mad, mad, IB_MGMT_MAD_SIZE);
}

void sib_tap_connection(struct sib_qp *qp)
{
	struct sib_hca *h = sib_hca_of(qp);
	struct record *record = add_record(h, &qp->attr.ah_attr, h->pkeys[qp->attr.pkey_index]);

	if (record)
		record->rc_mtu = qp->attr.path_mtu;
}

/* Records do not change once counted, so they are copied without the lock. */
static ssize_t read_records(struct file *file, char __user *to, size_t length, loff_t *position)
{
	unsigned long flags;
	size_t count;

	spin_lock_irqsave(&sib_lock, flags);
	count = seen;
	spin_unlock_irqrestore(&sib_lock, flags);
	if (count > MAX_RECORDS)
		return -EOVERFLOW;
	return simple_read_from_buffer(to, length, position, records, count * sizeof(*records));
}

static ssize_t forget_records(struct file *file, const char __user *from, size_t length,
			      loff_t *position)
{
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	seen = 0;
	spin_unlock_irqrestore(&sib_lock, flags);
	return length;
}

static const struct file_operations tap_ops = {
	.owner = THIS_MODULE,
	.read = read_records,
	.write = forget_records,
};

void sib_add_tap(void)
{
	folder = debugfs_create_dir("softib", NULL);
	debugfs_create_file("tap", 0600, folder, NULL, &tap_ops);
}

void sib_remove_tap(void)
{
	debugfs_remove(folder);
}
