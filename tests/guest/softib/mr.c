// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Memory regions, and access to the memory that work requests name. */
#include <rdma/ib_umem.h>

#include "softib.h"

/* The local and the remote key are the same.  Their low byte is the owner's to change. */
#define KEY_SHIFT 8

static DEFINE_IDR(regions); /* by the rest of the key */

int sib_add_mr(struct sib_mr *mr)
{
	unsigned long flags;
	int index;

	spin_lock_irqsave(&sib_lock, flags);
	index = idr_alloc_cyclic(&regions, mr, 1, BIT(32 - KEY_SHIFT), GFP_ATOMIC);
	mr->key = (u32)index << KEY_SHIFT;
	mr->ib.lkey = mr->key;
	mr->ib.rkey = mr->key;
	spin_unlock_irqrestore(&sib_lock, flags);
	return min(index, 0);
}

/* Whatever the key's low byte, and whether or not the region is valid */
struct sib_mr *sib_find_mr(struct ib_pd *pd, u32 key)
{
	struct sib_mr *mr = idr_find(&regions, key >> KEY_SHIFT);

	return mr && mr->ib.pd == pd ? mr : NULL;
}

u64 sib_buffer_length(const struct sib_buffer *buf)
{
	u64 length = 0;
	u32 i;

	for (i = 0; i < buf->num_sge; i++)
		length += buf->sge[i].length;
	return length;
}

static bool sge_allows(struct ib_pd *pd, const struct ib_sge *sge, int access)
{
	struct sib_mr *mr = sib_find_mr(pd, sge->lkey);

	return mr && mr->valid && mr->key == sge->lkey && (mr->access & access) == access &&
	       sge->addr >= mr->ib.iova && sge->length <= mr->ib.length &&
	       sge->addr - mr->ib.iova <= mr->ib.length - sge->length;
}

/* Must have said yes, under the same hold of the lock, before a read or a write. */
bool sib_buffer_allows(const struct sib_buffer *buf, int access)
{
	u32 i;

	for (i = 0; buf->pd && i < buf->num_sge; i++)
		if (buf->sge[i].length && !sge_allows(buf->pd, &buf->sge[i], access))
			return false;
	return true;
}

/* The address of the byte at offset.  Cuts *length to what is contiguous from there. */
static void *locate(const struct sib_buffer *buf, u32 offset, u32 *length)
{
	const struct ib_sge *sge = buf->sge;
	struct sib_mr *mr;
	u64 position;

	for (; offset >= sge->length; sge++)
		offset -= sge->length;
	*length = min(*length, sge->length - offset);
	if (!buf->pd)
		return (void *)sge->addr + offset;

	mr = sib_find_mr(buf->pd, sge->lkey);
	position = mr->offset + (sge->addr - mr->ib.iova) + offset;
	*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(position));
	return page_address(mr->pages[position >> PAGE_SHIFT]) + offset_in_page(position);
}

void sib_buffer_read(const struct sib_buffer *buf, u32 offset, void *data, u32 length)
{
	u32 done, step;

	for (done = 0; done < length; done += step) {
		const void *from;

		step = length - done;
		from = locate(buf, offset + done, &step);
		memcpy(data + done, from, step);
	}
}

void sib_buffer_write(const struct sib_buffer *buf, u32 offset, const void *data, u32 length)
{
	u32 done, step;

	for (done = 0; done < length; done += step) {
		void *to;

		step = length - done;
		to = locate(buf, offset + done, &step);
		memcpy(to, data + done, step);
	}
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	struct ib_umem *umem = ib_umem_get(pd->device, start, length, access);
	struct sg_page_iter iter;
	struct sib_mr *mr;
	int err = -ENOMEM;
	size_t n = 0;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = kvzalloc(struct_size(mr, pages, ib_umem_num_pages(umem)), GFP_KERNEL);
	if (!mr)
		goto fail;
	mr->umem = umem;
	mr->valid = true;
	mr->access = access;
	mr->offset = ib_umem_offset(umem);
	mr->ib.pd = pd;
	mr->ib.iova = iova;
	mr->ib.length = length;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		mr->pages[n++] = sg_page_iter_page(&iter);

	err = sib_add_mr(mr);
	if (err)
		goto fail;
	return &mr->ib;

fail:
	kvfree(mr);
	ib_umem_release(umem);
	return ERR_PTR(err);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct sib_mr *mr = to_sib(mr, ibmr);
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	idr_remove(&regions, mr->key >> KEY_SHIFT);
	spin_unlock_irqrestore(&sib_lock, flags);
	ib_umem_release(mr->umem);
	kvfree(mr);
	return 0;
}

/* Never used, but without it ib_core attaches no kernel client to the device. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops sib_mr_ops = {
	.dereg_mr = dereg_mr,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
};
