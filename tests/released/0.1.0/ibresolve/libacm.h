/* SPDX-License-Identifier: MIT */
/*
 * The functions of ibacm's libacm, for programs written against it. New code should use
 * <ibresolve.h>.
 *
 * The types and constants come from ibacm's <infiniband/acm.h> if it is installed and
 * IBRESOLVE_NO_ACM_H is not defined, and from this file otherwise.
 */
#ifndef IBRESOLVE_LIBACM_H
#define IBRESOLVE_LIBACM_H

#include <infiniband/sa.h>
#include <stdint.h>
#include <stdlib.h>

#if defined(__has_include) && !defined(IBRESOLVE_NO_ACM_H)
#if __has_include(<infiniband/acm.h>)
#include <infiniband/acm.h>
#endif
#endif

#ifndef ACM_H

#define ACM_FLAGS_QUERY_SA (1U << 31)
#define ACM_FLAGS_NODELAY (1U << 30)

#define ACM_MAX_ADDRESS 64
#define ACM_MAX_PROV_NAME 64

#define ACM_EP_INFO_NAME 0x0001
#define ACM_EP_INFO_ADDRESS_IP 0x0002
#define ACM_EP_INFO_ADDRESS_IP6 0x0003
#define ACM_EP_INFO_PATH 0x0010

enum {
    ACM_CNTR_ERROR,
    ACM_CNTR_RESOLVE,
    ACM_CNTR_NODATA,
    ACM_CNTR_ADDR_QUERY,
    ACM_CNTR_ADDR_CACHE,
    ACM_CNTR_ROUTE_QUERY,
    ACM_CNTR_ROUTE_CACHE,
    ACM_MAX_COUNTER
};

union acm_ep_info {
    uint8_t addr[ACM_MAX_ADDRESS];
    uint8_t name[ACM_MAX_ADDRESS];
    struct ibv_path_record path;
};

struct acm_ep_config_data {
    uint64_t dev_guid;
    uint8_t port_num;
    uint8_t phys_port_cnt;
    uint8_t rsvd[2];
    uint16_t pkey;
    uint16_t addr_cnt;
    uint8_t prov_name[ACM_MAX_PROV_NAME];
    __extension__ union acm_ep_info addrs[0];
};

#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct sockaddr;

/*
 * Each function returns 0, or -1 with errno set. They share one daemon for the whole process.
 * Threads may call them at the same time, except for these two.
 * `service` is a socket's path, a host, or anything else that ibresolve_open() takes.
 */
int ib_acm_connect(char* service);
void ib_acm_disconnect(void);

/* `src` may be NULL; a nonzero `print` then writes the chosen source to standard output. */
int ib_acm_resolve_name(char* src, char* dest, struct ibv_path_data** paths, int* count,
                        uint32_t flags, int print);
int ib_acm_resolve_ip(struct sockaddr* src, struct sockaddr* dest, struct ibv_path_data** paths,
                      int* count, uint32_t flags, int print);
#define ib_acm_free_paths(paths) free(paths)

/* Completes `path`, which has at least a DGID or a DLID. */
int ib_acm_resolve_path(struct ibv_path_record* path, uint32_t flags);

/* `index` is an endpoint's, or 0 for the daemon. `src` is a name or a sockaddr, as `type` says. */
int ib_acm_query_perf(int index, uint64_t** counters, int* count);
int ib_acm_query_perf_ep_addr(uint8_t* src, uint8_t type, uint64_t** counters, int* count);
#define ib_acm_free_perf(counters) free(counters)

const char* ib_acm_cntr_name(int index);

/* `index` counts from 1, among the endpoints of `port`, or of all ports if that is 0. */
int ib_acm_enum_ep(int index, struct acm_ep_config_data** data, uint8_t port);
#define ib_acm_free_ep_data(data) free(data)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
