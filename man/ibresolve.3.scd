ibresolve(3)

; SPDX-License-Identifier: MIT

# NAME

ibresolve - get InfiniBand path records from ibresolved or ibacm

# SYNOPSIS

```
#include <ibresolve.h>

int ibresolve_open(struct ibresolve **handle, const char *where);
void ibresolve_close(struct ibresolve *handle);
int ibresolve_set_timeout(struct ibresolve *handle, int milliseconds);
const char *ibresolve_strerror(int error);

int ibresolve_parse_addr(struct ibresolve_addr *addr, uint32_t type,
        const char *text);
int ibresolve_path(struct ibresolve *handle,
        const struct ibresolve_request *request,
        struct ibresolve_result *result);
int ibresolve_batch(struct ibresolve *handle,
        const struct ibresolve_request *requests,
        struct ibresolve_result *results, size_t count,
        ibresolve_progress_fn progress, void *context);
int ibresolve_getaddrinfo(struct ibresolve *handle, const char *node,
        const char *service, const struct rdma_addrinfo *hints,
        struct rdma_addrinfo **result);

int ibresolve_queue_open(struct ibresolve *handle, size_t capacity,
        struct ibresolve_queue **queue);
void ibresolve_queue_close(struct ibresolve_queue *queue);
int ibresolve_queue_fd(const struct ibresolve_queue *queue);
int ibresolve_queue_submit(struct ibresolve_queue *queue,
        const struct ibresolve_request *request, void *cookie,
        uint64_t *id);
int ibresolve_queue_collect(struct ibresolve_queue *queue,
        struct ibresolve_completion *completions, size_t *count);
int ibresolve_queue_cancel(struct ibresolve_queue *queue, uint64_t id);

int ibresolve_ah_attr(struct ibv_context *device,
        const struct ibv_path_record *path, struct ibv_ah_attr *attr);
int ibresolve_qp_attr(struct ibv_context *device,
        const struct ibv_path_record *path, enum ibv_qp_type type,
        enum ibv_qp_state state, struct ibv_qp_attr *attr, int *mask);

int ibresolve_counters(struct ibresolve *handle, unsigned endpoint,
        uint64_t *values, size_t *count);
int ibresolve_get_endpoint(struct ibresolve *handle, unsigned index,
        struct ibresolve_endpoint **endpoint);
```

Build with *pkg-config --cflags --libs ibresolve*.

# DESCRIPTION

The library starts no thread, raises no signal and prints nothing.

## Handles

*ibresolve_open*() makes a handle for one daemon. _where_ is NULL for the local
daemon. It may also be the name of a runtime folder or of a Unix socket, with a
slash in it, or _HOST_[:_TCP-PORT_]. The handle connects when it is first used,
and again after the daemon restarts. Threads may share a handle, and a child may
use it after *fork*(2). *ibresolve_close*() releases it.

*ibresolve_set_timeout*() limits the total time that each later call spends on
the daemon, including the time to connect.

## Paths

These are the structures, without their reserved fields:

```
struct ibresolve_addr {
        uint32_t type;
        union {
                char name[64];        /* IBRESOLVE_ADDR_NAME */
                struct in_addr ipv4;  /* IBRESOLVE_ADDR_IPV4 */
                struct in6_addr ipv6; /* IBRESOLVE_ADDR_IPV6 */
                union ibv_gid gid;    /* IBRESOLVE_ADDR_GID */
                uint16_t lid;         /* IBRESOLVE_ADDR_LID */
        } u;
};

struct ibresolve_request {
        struct ibresolve_addr destination;
        struct ibresolve_addr source;
        const struct ibv_path_record *hint;
        uint32_t flags;
};

struct ibresolve_result {
        int error;
        int acm_status;
        uint32_t flags;
        uint32_t cause;
        struct ibv_path_data route;
        struct ibresolve_addr source;
};

struct ibresolve_completion {
        uint64_t id;
        void *cookie;
        struct ibresolve_result result;
};

typedef int (*ibresolve_progress_fn)(void *context, size_t index);
```

*ibresolve_path*() resolves one path. Zero the request, and then set its
_destination_ to an IP address, a name, a GID or a LID. *ibresolve_parse_addr*()
reads any of these from text. With the _type_ *IBRESOLVE_ADDR_NONE*, it takes
the text as an IP address if it can, and otherwise as a name. A _lid_ is in host
order. The _source_ is optional. So is the _hint_, a path record whose nonzero
fields the path must match. _flags_ may include:

*IBRESOLVE_NODELAY*
	Answer from the cache, or else fail at once. The daemon then starts the
	lookup, so a later call can succeed.

*IBRESOLVE_QUERY_SA*
	Bypass every cache and ask the subnet administrator (SA). This works only
	for lookups by GID or LID.

*IBRESOLVE_NO_TABLE*
	Ask the daemon even if the shared table has the answer. The shared table
	is a file of the daemon's answers, which the library maps into memory.

*IBRESOLVE_WARM*
	The lookup only fills the cache, so the daemon does not count it as an SA
	query saved. The library of release 0.1.0 fails with *EINVAL*.

In the result, _error_ is 0 or an error number, and _route.path_ is the path
record, in network order. _flags_ has *IBRESOLVE_RESULT_FROM_TABLE* if the
shared table gave the answer. The result has a _source_ if the daemon chose one.
After a failure, _cause_ is one of the header's *IBRESOLVE_CAUSE_* values, or zero
if the daemon did not say why.

_acm_status_ is the daemon's own status, or -1 if the daemon gave no valid
reply.

*ibresolve_batch*() resolves _count_ paths, many at a time, and fills every
result. It returns the first error in the array of results. In a batch, the
timeout limits the wait for each next reply. If _progress_ is not NULL, it is
called as each result becomes final, and it can end the batch by returning
nonzero.

## Queues

A queue resolves paths for a program with an event loop. None of its functions
waits for the daemon. Each submitted request ends in exactly one completion,
unless it is cancelled.

*ibresolve_queue_open*() makes a queue for up to _capacity_ requests that are
not yet collected or cancelled. The capacity may be 1 to 65536. The call
allocates all of the queue's memory: about 40 kB, and 512 bytes for each
request. A queue holds the descriptor that the program polls, and up to three
more. The program must not close any of them. The handle must outlive the queue.
*ibresolve_queue_close*() cancels every request and releases the queue.

*ibresolve_queue_fd*() returns the descriptor to poll for *POLLIN*. It stays the
same until the queue is closed, even if the daemon restarts. It is readable when
there are completions, and when the library must connect, read, write or time a
request out. Do not read from it or write to it.

*ibresolve_queue_submit*() copies a request and its hint, and starts to resolve
it. The handle's timeout runs from this call. If _id_ is not NULL, it receives a
nonzero number that identifies the request. The call fails if the queue is full
or the request is invalid, and then no completion follows. Every other outcome
comes as a completion. ibresolved works on 1024 requests of each queue at once.
ibacm takes one at a time, so a slow lookup uses up the time of the requests
behind it.

*ibresolve_queue_collect*() does the queue's pending work, and stores finished
requests in _completions_, in any order. Call it whenever the descriptor is
readable. _\*count_ is the room in the array on entry, and the number stored on
return, which may be zero. A completion has the request's _id_, _cookie_ and
_result_. With *EPOLLET*, call again until the array is not filled.

*ibresolve_queue_cancel*() forgets a request that has not been collected. No
completion will come for it.

Only one thread at a time may call a queue's functions, but any thread may poll
its descriptor. After *fork*(2), a queue stays with the parent. The child may
close its copy, which leaves three close-on-exec descriptors open, and may open
a new queue on the same handle.

## Addresses for librdmacm

*ibresolve_getaddrinfo*() is *rdma_getaddrinfo*(3) with a timeout, which does
not cover the system resolver's lookup of a host name. The route is the path
record in _ai_route_. After the timeout, the call succeeds without a route. It
sends the service ID and the P_Key to the daemon, so the route is the one that
the kernel would get. Where that route cannot be known, the result has none.

With a route, the list for an IP address has two entries: an IP entry and an
*AF_IB* entry. The IP entry is first if the hints ask for *AF_INET* or
*AF_INET6*, or if QoS may be on. Otherwise the *AF_IB* entry is first.

*LD_PRELOAD=libibresolve-preload.so* gives an unmodified program the same
behaviour. It also puts the IP entry first whenever the source is on IPoIB.

## Verbs attributes

*ibresolve_ah_attr*() fills an address vector from a path.
*ibresolve_qp_attr*() fills the attributes and the mask that take an RC, UC or
UD queue pair to INIT, RTR or RTS. The caller adds _qp_access_flags_ or _qkey_
for INIT, _dest_qp_num_ and _rq_psn_ for RTR, and _sq_psn_ for RTS.

## The daemon's state

An endpoint is a port and a P_Key. Endpoints are numbered from 1.
*ibresolve_counters*() reads up to _\*count_ counters of one endpoint, or of the
whole daemon if _endpoint_ is 0. *ibresolve_get_endpoint*() describes an
endpoint. Release the description with *free*(3).

## libacm

_<ibresolve/libacm.h>_ declares the *ib_acm_* functions of ibacm's libacm. As
there, they return -1 and set _errno_ on failure.

# RETURN VALUE

*ibresolve_getaddrinfo*() returns what *rdma_getaddrinfo*(3) does.
*ibresolve_queue_fd*() returns a descriptor, or -1 if _queue_ is NULL or belongs
to the parent process. The other functions in the synopsis that return an *int*
return 0 or an error number. *ibresolve_strerror*() returns a text that explains
the number.

# ERRORS

*ECONNREFUSED*
	No daemon is listening.

*ETIMEDOUT*
	The daemon or the SA did not answer in time, or the daemon cannot find the
	address.

*ENODATA*
	There is no such path. With *IBRESOLVE_NODELAY*, the path may just not be
	cached yet.

*EADDRNOTAVAIL*
	No local port has the source address or the P_Key.

*EDESTADDRREQ*
	The destination is bad or missing.

*ENETDOWN*
	The daemon cannot reach the fabric. Only ibacm gives this error.

*ENOBUFS*
	The daemon is out of room.

*ECONNRESET*
	The daemon closed the connection. The library connected again, and the
	daemon closed that connection too, as it does when it has too many
	clients.

*EPROTO*
	The reply is malformed, or its path is not the one asked for.

*EHOSTUNREACH*
	The host in _where_ is unknown or unreachable.

*ENODEV*
	The path does not start at a port of _device_.

*ESTALE*
	The port's LID has changed since the path was resolved.

*ENOENT*
	There is no such endpoint. From *ibresolve_queue_cancel*(), the request was
	already collected or cancelled.

*ECANCELED*
	_progress_ ended the batch before this request had finished.

*EAGAIN*
	The queue is full.

*ECHILD*
	The queue belongs to the parent process.

*ENOMEM*
	The process is out of memory.

*EINVAL*
	An argument is bad, a flag is unknown, or a reserved field is not zero.

# ENVIRONMENT

These variables are read when a handle is opened. Set-uid programs ignore them.

*IBRESOLVE_RUNTIME_DIR*
	The daemon's runtime folder. The default is _/run_.

*IBRESOLVE_TIMEOUT_MS*
	The timeout in milliseconds. The default is 5000.

*IBRESOLVE_AF_IB*
	Where the *AF_IB* entry goes in the result for an IP address: *first*,
	*last*, or *off* to leave it out.

# SEE ALSO

*ibresolved*(8), *ibresolved-map*(8), *resolve-cli*(1), *rdma_getaddrinfo*(3),
*ibv_modify_qp*(3), *epoll*(7)
