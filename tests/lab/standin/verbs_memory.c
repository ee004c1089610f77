// SPDX-License-Identifier: MIT
// Protection domains, memory regions and address handles.
#include "verbs.h"

#include <errno.h>
#include <stdlib.h>

#undef ibv_reg_mr

struct region {
    struct ibv_mr base;
    unsigned access;
    struct region* next;
};

static struct region* regions;
static uint32_t last_key;
static pthread_mutex_t regions_lock = PTHREAD_MUTEX_INITIALIZER;

struct ibv_pd* ibv_alloc_pd(struct ibv_context* context)
{
    struct ibv_pd* pd = calloc(1, sizeof *pd);
    if (pd)
        pd->context = context;
    return pd;
}

int ibv_dealloc_pd(struct ibv_pd* pd)
{
    free(pd);
    return 0;
}

struct ibv_mr* ibv_reg_mr_iova2(struct ibv_pd* pd, void* address, size_t length, uint64_t iova,
                                unsigned access)
{
    (void)iova;
    struct region* region = malloc(sizeof *region);
    if (!region)
        return NULL;
    pthread_mutex_lock(&regions_lock);
    *region = (struct region){
        {.context = pd->context, .pd = pd, .addr = address, .length = length, .lkey = ++last_key},
        access,
        regions};
    regions = region;
    pthread_mutex_unlock(&regions_lock);
    return &region->base;
}

struct ibv_mr* ibv_reg_mr(struct ibv_pd* pd, void* address, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, (unsigned)access);
}

int ibv_dereg_mr(struct ibv_mr* mr)
{
    pthread_mutex_lock(&regions_lock);
    struct region** link = &regions;
    while (&(*link)->base != mr)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&regions_lock);
    free(mr);
    return 0;
}

bool lab_is_registered(struct ibv_pd* pd, const struct ibv_sge* piece, int access)
{
    pthread_mutex_lock(&regions_lock);
    const struct region* region = regions;
    while (region && region->base.lkey != piece->lkey)
        region = region->next;
    bool covered =
        region && region->base.pd == pd && !((unsigned)access & ~region->access) &&
        piece->addr >= (uintptr_t)region->base.addr &&
        piece->addr + piece->length <= (uintptr_t)region->base.addr + region->base.length;
    pthread_mutex_unlock(&regions_lock);
    return covered;
}

struct ibv_ah* ibv_create_ah(struct ibv_pd* pd, struct ibv_ah_attr* attributes)
{
    if (attributes->port_num != 1 ||
        (attributes->is_global && attributes->grh.sgid_index >= LAB_GIDS)) {
        errno = EINVAL;
        return NULL;
    }
    struct lab_ah* ah = malloc(sizeof *ah);
    if (!ah)
        return NULL;
    *ah = (struct lab_ah){{.context = pd->context, .pd = pd}, *attributes};
    return &ah->base;
}

int ibv_destroy_ah(struct ibv_ah* ah)
{
    free(ah);
    return 0;
}
