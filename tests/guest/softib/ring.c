// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Rings of one producer and one consumer, either of which may be user space. */
#include <linux/vmalloc.h>

#include "softib.h"

static void release(struct rdma_user_mmap_entry *entry)
{
	struct sib_ring *ring = container_of(entry, struct sib_ring, entry);

	vfree(ring->buf); /* a mapping holds its own references to the pages */
	kfree(ring);
}

/* With udata, the ring can be mapped as *where says.  Returns NULL without memory. */
struct sib_ring *sib_new_ring(u32 slots, size_t slot_size, struct ib_udata *udata,
			      struct mminfo *where)
{
	struct sib_ucontext *context = rdma_udata_to_drv_context(udata, struct sib_ucontext, ib);
	struct sib_ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return NULL;
	ring->mask = roundup_pow_of_two(slots + 1) - 1; /* one slot always stays empty */
	ring->slot_shift = order_base_2(slot_size);
	ring->bytes = PAGE_ALIGN(sizeof(*ring->buf) + ((ring->mask + 1UL) << ring->slot_shift));
	ring->buf = vmalloc_user(ring->bytes);
	if (!ring->buf ||
	    (udata && rdma_user_mmap_entry_insert(&context->ib, &ring->entry, ring->bytes))) {
		release(&ring->entry);
		return NULL;
	}
	ring->buf->index_mask = ring->mask;
	ring->buf->log2_elem_size = ring->slot_shift;
	where->offset = rdma_user_mmap_get_offset(&ring->entry);
	where->size = ring->bytes;
	return ring;
}

void sib_free_ring(struct sib_ring *ring)
{
	if (ring && ring->entry.ucontext)
		rdma_user_mmap_entry_remove(&ring->entry);
	else if (ring)
		release(&ring->entry);
}

static int map_ring(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	int err;

	if (!entry)
		return -EINVAL;
	err = remap_vmalloc_range(vma, container_of(entry, struct sib_ring, entry)->buf, 0);
	rdma_user_mmap_entry_put(entry);
	return err;
}

/* The acquire pairs with the release by which the other side hands over a slot. */
static u32 load_index(struct sib_ring *ring, u32 *index)
{
	return smp_load_acquire(index) & ring->mask;
}

static void advance(struct sib_ring *ring, u32 *index)
{
	smp_store_release(index, (load_index(ring, index) + 1) & ring->mask);
}

static void *slot(struct sib_ring *ring, size_t index)
{
	return ring->buf->data + (index << ring->slot_shift);
}

/* The oldest entry, or NULL if the ring is empty */
void *sib_ring_first(struct sib_ring *ring)
{
	u32 first = load_index(ring, &ring->buf->consumer_index);

	return first == load_index(ring, &ring->buf->producer_index) ? NULL : slot(ring, first);
}

void sib_ring_pop(struct sib_ring *ring)
{
	advance(ring, &ring->buf->consumer_index);
}

/* The slot to fill before sib_ring_push(), or NULL if the ring is full */
void *sib_ring_vacancy(struct sib_ring *ring)
{
	u32 next = load_index(ring, &ring->buf->producer_index);

	if (((next + 1) & ring->mask) == load_index(ring, &ring->buf->consumer_index))
		return NULL;
	return slot(ring, next);
}

void sib_ring_push(struct sib_ring *ring)
{
	advance(ring, &ring->buf->producer_index);
}

void sib_ring_clear(struct sib_ring *ring)
{
	WRITE_ONCE(ring->buf->consumer_index, load_index(ring, &ring->buf->producer_index));
}

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));

/* Scatter lists are copied out of a ring, so that user space cannot change them once checked. */
struct sib_buffer sib_copy_sges(struct ib_pd *pd, struct rxe_dma_info *dma, u32 max,
				struct ib_sge *sge)
{
	u32 n = min(READ_ONCE(dma->num_sge), max);

	memcpy(sge, dma->sge, n * sizeof(*sge));
	return (struct sib_buffer){ pd, sge, n };
}

const struct ib_device_ops sib_ring_ops = {
	.mmap = map_ring,
	.mmap_free = release,
};
