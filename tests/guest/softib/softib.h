/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * softib: pairs of one-port InfiniBand adapters, cabled back to back, in software.
 * For tests only; load it only inside a throw-away guest.
 *
 * The kernel gets QP0, QP1, UD, RC and fast registration.  User space gets UD, RC
 * and shared receive queues through the stock rxe provider, whose queue layout this
 * driver shares.  There are no packets in flight: a message is copied to its
 * receiver while the sender holds the lock.
 */
#ifndef SOFTIB_H
#define SOFTIB_H

#include <linux/interrupt.h>
#include <linux/timer.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <rdma/uverbs_ioctl.h>

#define SIB_PKEYS 32 /* one P_KeyTable block */
#define SIB_GUIDS 8 /* one GUIDInfo block */
#define SIB_MTU IB_MTU_2048
#define SIB_MTU_BYTES 2048
#define SIB_MAX_MESSAGE SZ_16M
#define SIB_MAX_WR 16384
#define SIB_MAX_CQE (1 << 20)
#define SIB_MAX_SGE 32
#define SIB_MAX_INLINE (SIB_MAX_SGE * sizeof(struct ib_sge))
#define SIB_MAX_READS 16
#define SIB_MAX_FAST_PAGES 256

struct sib_hca {
	struct ib_device ib;
	struct sib_hca *peer;
	struct list_head qps, groups;
	u32 last_qpn;
	enum ib_port_state state;
	bool cabled, disabled;
	/* SMA attributes, in wire format */
	struct ib_port_info info;
	__be16 pkeys[SIB_PKEYS];
	__be64 guids[SIB_GUIDS];
	u8 sl2vl[8];
};

/* User space can write all of buf, so the geometry is kept outside it. */
struct sib_ring {
	struct rdma_user_mmap_entry entry;
	struct rxe_queue_buf *buf;
	size_t bytes;
	u32 mask, slot_shift;
};

struct sib_cq {
	struct ib_cq ib;
	struct sib_ring *ring; /* user space's completions */
	struct list_head done; /* the kernel's */
	struct tasklet_struct notify;
	enum ib_cq_notify_flags armed;
};

enum sib_stall {
	SIB_FLOWING,
	SIB_UNANSWERED,
	SIB_RECEIVER_NOT_READY,
};

struct sib_srq {
	struct ib_srq ib;
	struct sib_ring *ring;
	u32 max_sge;
};

struct sib_qp {
	struct ib_qp ib;
	struct list_head node;
	struct ib_qp_attr attr;
	struct sib_ring *rq; /* NULL with a shared receive queue */
	struct sib_ring *sq; /* NULL for the kernel's datagrams, which never wait */
	bool user, signal_all, left_srq, has_sent;
	/* Why the first request in sq cannot go, and since when */
	enum sib_stall stall;
	unsigned long stalled_at;
	struct timer_list retry;
};

struct sib_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
	u32 number; /* how user space names it; 0 for the kernel's */
};

struct sib_mr {
	struct ib_mr ib;
	struct ib_umem *umem; /* NULL for fast registration */
	bool valid;
	u32 key; /* the one in force: the owner changes ib.rkey ahead of a registration */
	int access;
	u32 offset; /* of the first byte in the first page */
	u32 num_pages, max_pages; /* for fast registration */
	struct page *pages[];
};

struct sib_pd {
	struct ib_pd ib;
};

struct sib_ucontext {
	struct ib_ucontext ib;
};

/* One QP's attachment to one multicast group */
struct sib_member {
	struct list_head node;
	struct sib_qp *qp;
	union ib_gid mgid;
	u16 mlid;
};

/* The memory of a work request.  Without a pd, the addresses are kernel pointers. */
struct sib_buffer {
	struct ib_pd *pd;
	const struct ib_sge *sge;
	u32 num_sge;
};

struct sib_recv {
	u64 wr_id;
	struct sib_buffer buf;
	struct ib_sge sge[SIB_MAX_SGE];
};

struct sib_send {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	int flags;
	__be32 imm_data;
	struct sib_buffer buf;
	/* UD */
	const struct rdma_ah_attr *ah;
	u32 remote_qpn, remote_qkey;
	u16 pkey_index;
	/* RDMA */
	u64 remote_addr;
	u32 rkey; /* also the key to register or to invalidate */
	int access; /* to register with */
};

/* An entry in the send ring of a kernel QP */
struct sib_kernel_send {
	struct sib_send send;
	struct ib_sge sge[];
};

#define to_sib(type, p) container_of(p, struct sib_##type, ib)

/* Guards every structure above.  Functions that are not verbs expect it held. */
extern spinlock_t sib_lock;

static inline struct sib_hca *sib_hca_of(const struct sib_qp *qp)
{
	return to_sib(hca, qp->ib.device);
}

static inline size_t sib_recv_size(u32 max_sge)
{
	return sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
}

/* ah.c */
extern const struct ib_device_ops sib_ah_ops;
const struct rdma_ah_attr *sib_find_ah(struct ib_pd *pd, u32 number);

/* cq.c */
extern const struct ib_device_ops sib_cq_ops;
void sib_complete(struct ib_cq *cq, const struct ib_wc *wc, bool solicited);
void sib_forget_completions(struct ib_cq *cq, struct sib_qp *qp);

/* device.c; needs no lock */
struct sib_hca *sib_new_hca(int index);

/* fastreg.c */
extern const struct ib_device_ops sib_fastreg_ops;
bool sib_register(struct ib_pd *pd, u32 key, int access);
bool sib_invalidate(struct ib_pd *pd, u32 key);

/* mcast.c */
extern const struct ib_device_ops sib_mcast_ops;
int sib_leave_groups(struct sib_qp *qp, const union ib_gid *mgid);

/* mr.c */
extern const struct ib_device_ops sib_mr_ops;
int sib_add_mr(struct sib_mr *mr); /* takes the lock */
struct sib_mr *sib_find_mr(struct ib_pd *pd, u32 key);
u64 sib_buffer_length(const struct sib_buffer *buf);
bool sib_buffer_allows(const struct sib_buffer *buf, int access);
void sib_buffer_read(const struct sib_buffer *buf, u32 offset, void *data, u32 length);
void sib_buffer_write(const struct sib_buffer *buf, u32 offset, const void *data, u32 length);

/* port.c */
extern const struct ib_device_ops sib_port_ops;
u8 sib_lmc(const struct sib_hca *h);
u8 sib_phys_state(const struct sib_hca *h);
bool sib_owns_lid(const struct sib_hca *h, u16 lid);
bool sib_owns_gid(const struct sib_hca *h, const union ib_gid *gid);
union ib_gid sib_gid(const struct sib_hca *h, u8 index);
u16 sib_source_lid(const struct sib_hca *h, const struct rdma_ah_attr *ah);
bool sib_pkeys_match(__be16 a, __be16 b);
void sib_raise(struct sib_hca *h, enum ib_event_type type);
void sib_set_port_state(struct sib_hca *h, enum ib_port_state state);
void sib_retrain_link(struct sib_hca *h);
void sib_set_cable(struct sib_hca *h, bool plugged);

/* post.c */
extern const struct ib_device_ops sib_post_ops;
void sib_run_queues(struct sib_qp *qp);

/* qp.c */
extern const struct ib_device_ops sib_qp_ops;
struct sib_qp *sib_find_qp(struct sib_hca *h, u32 qpn);
void sib_fail_qp(struct sib_qp *qp);

/* rc.c */
enum ib_wc_status sib_rc_send(struct sib_qp *qp, const struct sib_send *send);
bool sib_rc_keeps_trying(struct sib_qp *qp, enum ib_wc_status status);

/* recv.c */
extern const struct ib_device_ops sib_recv_ops;
bool sib_take_recv(struct sib_qp *qp, struct sib_recv *recv);
enum ib_wc_status sib_check_recv(const struct sib_recv *recv, u32 length);
void sib_flush_recvs(struct sib_qp *qp);

/* ring.c; creating and freeing may sleep */
extern const struct ib_device_ops sib_ring_ops;
struct sib_ring *sib_new_ring(u32 slots, size_t slot_size, struct ib_udata *udata,
			      struct mminfo *where);
void sib_free_ring(struct sib_ring *ring);
void *sib_ring_first(struct sib_ring *ring);
void sib_ring_pop(struct sib_ring *ring);
void *sib_ring_vacancy(struct sib_ring *ring);
void sib_ring_push(struct sib_ring *ring);
void sib_ring_clear(struct sib_ring *ring);
struct sib_buffer sib_copy_sges(struct ib_pd *pd, struct rxe_dma_info *dma, u32 max,
				struct ib_sge *sge);

/* sma.c */
extern const struct ib_device_ops sib_sma_ops;

/* srq.c */
extern const struct ib_device_ops sib_srq_ops;
void sib_leave_srq(struct sib_qp *qp);

/* tap.c; adding and removing may sleep */
void sib_add_tap(void);
void sib_remove_tap(void);
void sib_tap(struct sib_hca *h, const struct rdma_ah_attr *ah, __be16 pkey, const void *mad);
void sib_tap_connection(struct sib_qp *qp);

/* ud.c */
enum ib_wc_status sib_ud_send(struct sib_qp *qp, const struct sib_send *send);

#endif
