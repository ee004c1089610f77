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

*ibresolve_open*() makes a handle, which connects on first use and again after
the daemon restarts. _where_ is NULL for the local daemon, the path of a runtime
folder or a Unix socket, or _HOST_[:_PORT_]. Threads may share a handle, and a
child may use it after *fork*(2). *ibresolve_set_timeout*() limits the whole of
each later call.

*ibresolve_path*() resolves one path. Zero the request, and set its
_destination_: an IP address, name, GID or LID, which *ibresolve_parse_addr*()
reads from text. _source_ is optional. So is _hint_, a path record whose nonzero
fields are constraints. _flags_ may have:

*IBRESOLVE_NODELAY*
	Answer from the cache or fail at once, and have the daemon start the lookup.

*IBRESOLVE_QUERY_SA*
	Bypass every cache. Only for lookups by GID or LID.

*IBRESOLVE_NO_TABLE*
	Ask the daemon even if its shared table has the answer.

The result has the _route_, the _source_ if the daemon chose one, the _error_,
and the daemon's own _acm_status_, or -1 if it gave no valid reply.

*ibresolve_batch*() resolves many paths side by side, fills every result, and
returns the error of the first that failed. The timeout limits the wait for
each next reply. _progress_, unless NULL, is called as each result becomes
final; a nonzero return ends the batch.

*ibresolve_getaddrinfo*() is *rdma_getaddrinfo*(3) with a timeout, after which
it succeeds without a route. It sends the service ID and the P_Key, so the route
is the one that the kernel would get; where that cannot be known, there is none.
The IP entry comes before the *AF_IB* one if the hints ask for *AF_INET* or
*AF_INET6*, or if QoS may be on. *LD_PRELOAD=libibresolve-preload.so* gives the
same to an unmodified program, and puts the IP entry first wherever the source
is on IPoIB.

*ibresolve_ah_attr*() fills an address vector from a path.
*ibresolve_qp_attr*() fills the attributes and mask that take an RC, UC or UD
queue pair to INIT, RTR or RTS. The caller adds _qp_access_flags_ or _qkey_,
_dest_qp_num_, _rq_psn_ and _sq_psn_.

*ibresolve_counters*() reads up to _\*count_ counters of an endpoint, or with 0
of the daemon. *ibresolve_get_endpoint*() describes an endpoint; release the
description with *free*(3). Endpoints count from 1.

_<ibresolve/libacm.h>_ declares the *ib_acm_* functions of ibacm's libacm.

# RETURN VALUE

*ibresolve_getaddrinfo*() returns as *rdma_getaddrinfo*(3) does. The others
return 0 or an error number, which *ibresolve_strerror*() explains.

# ERRORS

*ECONNREFUSED*
	No daemon is listening.

*ETIMEDOUT*
	No answer in time from the daemon or the SA, or an unknown address.

*ENODATA*
	There is no such path, or with *IBRESOLVE_NODELAY* it is not cached.

*EADDRNOTAVAIL*
	No local port has the source address or the P_Key.

*EDESTADDRREQ*
	The destination is bad or missing.

*ENETDOWN*, *ENOBUFS*, *ECONNRESET*
	The daemon cannot reach the fabric, is out of room, or keeps hanging up.

*EPROTO*
	The reply is malformed, or its path is not the one asked for.

*EHOSTUNREACH*
	The host in _where_ is unknown or unreachable.

*ENODEV*, *ESTALE*
	The path does not start at _device_, or that port's LID has changed.

*ENOENT*
	There is no such endpoint.

*ECANCELED*
	_progress_ ended the batch first.

*EINVAL*
	A bad argument, an unknown flag or a nonzero reserved field.

# ENVIRONMENT

These are read when a handle is opened, except in set-uid programs.

*IBRESOLVE_RUNTIME_DIR*
	The daemon's runtime folder. The default is _/run_.

*IBRESOLVE_TIMEOUT_MS*
	The timeout. The default is 5000.

*IBRESOLVE_AF_IB*
	*first*, *last* or *off*: the place of the *AF_IB* entry of an IP lookup.

# SEE ALSO

*ibresolved*(8), *resolve-cli*(1), *rdma_getaddrinfo*(3), *ibv_modify_qp*(3)
