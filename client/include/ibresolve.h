/* SPDX-License-Identifier: MIT */
/*
 * libibresolve: InfiniBand path records from ibresolved, or from rdma-core's ibacm.
 *
 * Unless its comment says otherwise, a function returns 0 or one of these errno values:
 *
 *   ECONNREFUSED   no daemon is listening
 *   ETIMEDOUT      no answer in time, from the daemon or (see acm_status) from the fabric
 *   ENODATA        there is no such path; with IBRESOLVE_NODELAY, it is not cached yet
 *   EADDRNOTAVAIL  bad source: no local port has that address or P_Key
 *   EDESTADDRREQ   bad or missing destination
 *   ENETDOWN       the daemon cannot reach the fabric
 *   ENOBUFS        the daemon is out of room
 *   ECONNRESET     the daemon closed the connection, and closed a new one too
 *   EPROTO         the reply is malformed, or its path is not the one asked for
 *   EINVAL         a bad argument
 *
 * or the error of a failed system call, such as EMFILE or EACCES.
 *
 * Threads may share a handle, and a child may use it after fork(). The library starts no thread,
 * raises no signal and prints nothing; signals and thread cancellation do not interrupt a call.
 */
#ifndef IBRESOLVE_H
#define IBRESOLVE_H

#include <infiniband/sa.h>
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibresolve;
struct ibresolve_queue;
struct rdma_addrinfo;

#pragma GCC visibility push(default)

/*
 * Makes a handle. It connects on first use, and again after the daemon restarts. `where` is
 *
 *   NULL            the runtime folder $IBRESOLVE_RUNTIME_DIR, or else /run;
 *   a path (it has a slash)
 *                   a runtime folder, or the daemon's Unix socket;
 *   HOST, HOST:PORT, [IPV6]:PORT
 *                   TCP. HOST is looked up now (EHOSTUNREACH if that fails). The default port is
 *                   the local daemon's, or else 6125.
 *
 * Only a runtime folder gives access to the shared table, which answers without a system call.
 */
int ibresolve_open(struct ibresolve** handle, const char* where);

/* No other thread may be using the handle. NULL is allowed. */
void ibresolve_close(struct ibresolve* handle);

/*
 * Limits the whole of each later call: connecting, asking and waiting. It must be positive.
 * It does not limit the system resolver, which ibresolve_getaddrinfo() calls for a name.
 * The default is $IBRESOLVE_TIMEOUT_MS, or else 5000; ibresolved answers within 4000.
 */
int ibresolve_set_timeout(struct ibresolve* handle, int milliseconds);

/* What an error means when this library returns it. The text is static. */
const char* ibresolve_strerror(int error);

/* Paths */

enum {
    IBRESOLVE_ADDR_NONE = 0,
    IBRESOLVE_ADDR_NAME = 1,
    IBRESOLVE_ADDR_IPV4 = 2,
    IBRESOLVE_ADDR_IPV6 = 3,
    IBRESOLVE_ADDR_GID = 4,
    IBRESOLVE_ADDR_LID = 5
};

struct ibresolve_addr {
    uint32_t type;     /* IBRESOLVE_ADDR_* */
    uint32_t reserved; /* must be zero */
    union {
        char name[64]; /* NUL-terminated */
        struct in_addr ipv4;
        struct in6_addr ipv6;
        union ibv_gid gid;
        uint16_t lid; /* host order */
    } u;
};

/*
 * Reads `text` as an address of `type`. IBRESOLVE_ADDR_NONE takes it as IPv4 or IPv6 if it can,
 * and as a name otherwise. A GID is written like an IPv6 address; a LID in decimal or as 0x1f.
 */
int ibresolve_parse_addr(struct ibresolve_addr* addr, uint32_t type, const char* text);

/* Answer from the cache, or fail with ENODATA at once; the daemon then starts the lookup. */
#define IBRESOLVE_NODELAY 0x1U
/* Bypass every cache and ask the SA. EINVAL if either end is a name or an IP address. */
#define IBRESOLVE_QUERY_SA 0x2U
/* Ask the daemon even if the shared table has the answer. */
#define IBRESOLVE_NO_TABLE 0x4U
/* The lookup only fills the cache, so the daemon does not count it as an SA query saved. */
#define IBRESOLVE_WARM 0x8U

/* Zero the whole structure first. Unknown flags and nonzero reserved fields give EINVAL. */
struct ibresolve_request {
    struct ibresolve_addr destination; /* may be none if the hint has a DGID or DLID */
    struct ibresolve_addr source;      /* none lets the daemon choose */
    /* NULL, or constraints such as P_Key and service ID. A zero field is unconstrained. */
    const struct ibv_path_record* hint;
    uint32_t flags;
    uint32_t reserved[9];
};

/* The answer came from the shared table. */
#define IBRESOLVE_RESULT_FROM_TABLE 0x1U

/* Why a lookup failed. A later daemon may give other values. */
enum {
    IBRESOLVE_CAUSE_UNKNOWN = 0,         /* the daemon did not say; ibacm never does */
    IBRESOLVE_CAUSE_NO_PORT = 1,         /* this node has no InfiniBand port */
    IBRESOLVE_CAUSE_PORT_DOWN = 2,       /* the source port is not active */
    IBRESOLVE_CAUSE_NO_SOURCE = 3,       /* no port has the source, given or routed */
    IBRESOLVE_CAUSE_NO_PARTITION = 4,    /* the source port lacks the P_Key */
    IBRESOLVE_CAUSE_UNKNOWN_ADDRESS = 5, /* no GID is known for the destination */
    IBRESOLVE_CAUSE_NO_PATH = 6,         /* the SA has no such path */
    IBRESOLVE_CAUSE_NOT_CACHED = 7,      /* only with IBRESOLVE_NODELAY */
    IBRESOLVE_CAUSE_SA_DOWN = 8,         /* the SA answers nothing */
    IBRESOLVE_CAUSE_SA_TIMEOUT = 9,      /* the SA answers, but not this query */
    IBRESOLVE_CAUSE_SA_REFUSED = 10,     /* the SA refused this query */
    IBRESOLVE_CAUSE_DEADLINE = 11,       /* the lookup would outlast the daemon's timeout */
    IBRESOLVE_CAUSE_OVERLOADED = 12      /* too many requests wait in the daemon */
};

struct ibresolve_result {
    int error;      /* 0 or an errno value; on error, flags, route and source are zero */
    int acm_status; /* the daemon's own ACM_STATUS_*, or -1 if it gave no valid reply */
    uint32_t flags; /* IBRESOLVE_RESULT_* */
    uint32_t cause; /* IBRESOLVE_CAUSE_*; zero on success */
    uint32_t reserved[8];
    struct ibv_path_data route; /* in network order, ready for RDMA_OPTION_IB_PATH */
    /* The address that the daemon chose, or none. The shared table keeps it unless it is a name. */
    struct ibresolve_addr source;
};

/* Resolves one path, and returns result->error. */
int ibresolve_path(struct ibresolve* handle, const struct ibresolve_request* request,
                   struct ibresolve_result* result);

/* Called when results[index] is final. A nonzero return ends the batch. */
typedef int (*ibresolve_progress_fn)(void* context, size_t index);

/*
 * Resolves `count` paths: 1,024 at a time with ibresolved, and one at a time with ibacm. Every
 * result is filled. Returns 0 if all succeeded, or else the first error in the array.
 *
 * The timeout limits the wait for each next reply, so a batch of any size goes on while the daemon
 * answers, and ends within two timeouts once it hangs.
 *
 * `progress` may be NULL. It runs on the calling thread, once for each request, in any order.
 * If it ends the batch, it is not called again and the unfinished requests get ECANCELED.
 */
int ibresolve_batch(struct ibresolve* handle, const struct ibresolve_request* requests,
                    struct ibresolve_result* results, size_t count, ibresolve_progress_fn progress,
                    void* context);

/*
 * rdma_getaddrinfo(3), with its arguments, results and errors; release the list with
 * rdma_freeaddrinfo(3). If the daemon gives no path in time, the call succeeds without a route.
 *
 * Unlike librdmacm it sends the service ID and the P_Key, so the route is the one that the kernel
 * would get; where that cannot be known, there is none. The IP entry comes before the AF_IB one if
 * the hints ask for AF_INET or AF_INET6, or if QoS may be on, since an AF_IB address has no type
 * of service. $IBRESOLVE_AF_IB (first, last or off), read by ibresolve_open(), overrides the order.
 */
int ibresolve_getaddrinfo(struct ibresolve* handle, const char* node, const char* service,
                          const struct rdma_addrinfo* hints, struct rdma_addrinfo** result);

/*
 * Queues: paths for a program with an event loop. None of these calls waits for the daemon.
 *
 * Submit requests, poll the queue's descriptor for POLLIN, and collect whenever it is readable.
 * Each request that was submitted ends in exactly one completion, unless it is cancelled.
 *
 * Threads: a queue has no lock, so only one thread at a time may call its functions. Any thread may
 * poll the descriptor. Several queues and the blocking calls may use one handle at the same time.
 *
 * fork(): a queue stays with the parent. In a child, its functions fail with ECHILD, and
 * ibresolve_queue_close() frees its memory but leaves three close-on-exec descriptors open. The
 * child may open a new queue on the same handle.
 */

#define IBRESOLVE_QUEUE_MAX_CAPACITY 65536

struct ibresolve_completion {
    uint64_t id;  /* as ibresolve_queue_submit() gave it */
    void* cookie; /* as it was passed to ibresolve_queue_submit() */
    struct ibresolve_result result;
};

/*
 * Makes a queue for up to `capacity` requests that are not yet collected or cancelled. All its
 * memory is allocated now: about 40 kB, and 512 bytes for each request. It holds up to four
 * descriptors, which the program must not close. The handle must outlive the queue.
 */
int ibresolve_queue_open(struct ibresolve* handle, size_t capacity, struct ibresolve_queue** queue);

/* Cancels every request, and closes the queue's descriptor. NULL is allowed. */
void ibresolve_queue_close(struct ibresolve_queue* queue);

/*
 * Returns the descriptor to poll for POLLIN, or -1 for NULL or in a child. It stays the same until
 * the queue is closed. It is readable when there are completions or the library has work to do, so
 * a collect may find nothing. Do not read from it or write to it.
 */
int ibresolve_queue_fd(const struct ibresolve_queue* queue);

/*
 * Starts to resolve one path. The request and its hint are copied. `id` may be NULL; otherwise it
 * gets a nonzero number that this queue never uses again. The handle's timeout runs from now.
 *
 * It fails with EAGAIN if the queue is full, and as ibresolve_path() does if the request is
 * invalid. No completion follows a failure. Every other outcome comes as a completion, including an
 * answer from the shared table, and ECONNREFUSED.
 *
 * ibresolved works on 1,024 requests at once. ibacm takes one at a time, so a slow lookup uses up
 * the time of those behind it.
 */
int ibresolve_queue_submit(struct ibresolve_queue* queue, const struct ibresolve_request* request,
                           void* cookie, uint64_t* id);

/*
 * Does the queue's pending work, and takes finished requests, in any order. `*count` is the room in
 * `completions` on entry, which must be positive, and the number stored on return. The descriptor
 * stays readable if more remain. With EPOLLET, call again until the array is not filled.
 */
int ibresolve_queue_collect(struct ibresolve_queue* queue, struct ibresolve_completion* completions,
                            size_t* count);

/*
 * Forgets a request, whether it is unsent, sent or finished. No completion will come for it, and
 * its room is free at once. ENOENT if it was already collected or cancelled.
 */
int ibresolve_queue_cancel(struct ibresolve_queue* queue, uint64_t id);

/* Verbs attributes */

/*
 * Fills `attr` for sending along `path`: port, DLID, SL, path bits, rate, and a GRH where needed.
 * ENODEV if no InfiniBand port of `device` has the path's SGID, so try the next device;
 * ESTALE if that port no longer has the path's SLID, so resolve again.
 */
int ibresolve_ah_attr(struct ibv_context* device, const struct ibv_path_record* path,
                      struct ibv_ah_attr* attr);

/*
 * Fills `attr` and `mask` for the ibv_modify_qp(3) that takes an RC, UC or UD queue pair to
 * `state`. Errors are as above, and EADDRNOTAVAIL if the port lacks the path's P_Key.
 *
 *   state         from the path       left zero for the caller   defaults (RC)
 *   IBV_QPS_INIT  port, P_Key index   qp_access_flags, or qkey
 *   IBV_QPS_RTR   ah_attr, MTU        dest_qp_num, rq_psn        1 RDMA read, RNR timer 0.64 ms
 *   IBV_QPS_RTS   ACK timeout         sq_psn                     1 RDMA read, both retries 7
 */
int ibresolve_qp_attr(struct ibv_context* device, const struct ibv_path_record* path,
                      enum ibv_qp_type type, enum ibv_qp_state state, struct ibv_qp_attr* attr,
                      int* mask);

/* The daemon's state. Endpoints (a port and a P_Key) are numbered from 1 to at most 255. */

enum {
    IBRESOLVE_COUNTER_ERROR = 0,
    IBRESOLVE_COUNTER_RESOLVE = 1,
    IBRESOLVE_COUNTER_NO_DATA = 2,
    IBRESOLVE_COUNTER_ADDRESS_QUERY = 3,
    IBRESOLVE_COUNTER_ADDRESS_CACHE = 4,
    IBRESOLVE_COUNTER_ROUTE_QUERY = 5,
    IBRESOLVE_COUNTER_ROUTE_CACHE = 6
};

/*
 * Reads the counters of one endpoint (ENOENT if there is none), or with 0 of the whole daemon.
 * `*count` is the room in `values` on entry, and the number stored on success.
 */
int ibresolve_counters(struct ibresolve* handle, unsigned endpoint, uint64_t* values,
                       size_t* count);

/* Numbers are in host order. Strings are the daemon's, unfiltered. Fields may be appended. */
struct ibresolve_endpoint {
    uint64_t device_guid;
    uint16_t pkey;
    uint8_t port;
    uint8_t port_count;
    uint32_t address_count;
    const char* const* addresses;
    const char* provider;
};

/* Describes one endpoint; ENOENT past the last. Release `*endpoint` with free(). */
int ibresolve_get_endpoint(struct ibresolve* handle, unsigned index,
                           struct ibresolve_endpoint** endpoint);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
