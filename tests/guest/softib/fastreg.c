// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Fast registration: regions of the kernel's, which work requests make valid and invalid. */
#include "softib.h"

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct sib_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG || max_pages > SIB_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	mr = kvzalloc(struct_size(mr, pages, max_pages), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ib.pd = pd;
	mr->max_pages = max_pages;
	err = sib_add_mr(mr);
	if (err) {
		kvfree(mr);
		return ERR_PTR(err);
	}
	return &mr->ib;
}

/* The adapter has no DMA device, so a DMA address is a kernel pointer. */
static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct sib_mr *mr = to_sib(mr, ibmr);

	if (mr->num_pages == mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->num_pages++] = virt_to_page((void *)address);
	return 0;
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int entries, unsigned int *offset)
{
	struct sib_mr *mr = to_sib(mr, ibmr);
	unsigned long flags;
	int mapped;

	if (ibmr->page_size != PAGE_SIZE)
		return -EINVAL;
	spin_lock_irqsave(&sib_lock, flags);
	mr->num_pages = 0;
	mapped = ib_sg_to_pages(ibmr, sg, entries, offset, add_page);
	mr->offset = offset_in_page(ibmr->iova);
	spin_unlock_irqrestore(&sib_lock, flags);
	return mapped;
}

static struct sib_mr *find_fast_mr(struct ib_pd *pd, u32 key)
{
	struct sib_mr *mr = sib_find_mr(pd, key);

	return mr && !mr->umem ? mr : NULL;
}

bool sib_register(struct ib_pd *pd, u32 key, int access)
{
	struct sib_mr *mr = find_fast_mr(pd, key);

	if (!mr)
		return false;
	mr->valid = true;
	mr->key = key;
	mr->access = access;
	return true;
}

bool sib_invalidate(struct ib_pd *pd, u32 key)
{
	struct sib_mr *mr = find_fast_mr(pd, key);

	if (!mr || mr->key != key)
		return false;
	mr->valid = false;
	return true;
}

const struct ib_device_ops sib_fastreg_ops = {
	.alloc_mr = alloc_mr,
	.map_mr_sg = map_mr_sg,
};
