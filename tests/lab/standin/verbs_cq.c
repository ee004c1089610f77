// SPDX-License-Identifier: MIT
// Completion queues and channels. Misuse that would hang or break a real queue aborts here.
#include "verbs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct cq {
    struct ibv_cq base;
    struct cq* next;
    bool armed;
    unsigned undelivered_events, unacknowledged_events;
    int first, count;
    struct ibv_wc ring[];
};

static struct cq* queues;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void misuse(const char* what)
{
    fprintf(stderr, "verbs stand-in: %s\n", what);
    abort();
}

struct ibv_comp_channel* ibv_create_comp_channel(struct ibv_context* context)
{
    struct ibv_comp_channel* channel = calloc(1, sizeof *channel);
    if (!channel || (channel->fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE)) < 0) {
        free(channel);
        return NULL;
    }
    channel->context = context;
    return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel* channel)
{
    if (channel->refcnt > 0)
        return EBUSY;
    close(channel->fd);
    free(channel);
    return 0;
}

struct ibv_cq* ibv_create_cq(struct ibv_context* context, int depth, void* user,
                             struct ibv_comp_channel* channel, int vector)
{
    if (depth < 1 || vector != 0) {
        errno = EINVAL;
        return NULL;
    }
    struct cq* cq = calloc(1, sizeof *cq + (size_t)depth * sizeof *cq->ring);
    if (!cq)
        return NULL;
    cq->base =
        (struct ibv_cq){.context = context, .channel = channel, .cq_context = user, .cqe = depth};
    pthread_mutex_lock(&lock);
    cq->next = queues;
    queues = cq;
    if (channel)
        channel->refcnt++;
    pthread_mutex_unlock(&lock);
    return &cq->base;
}

int ibv_destroy_cq(struct ibv_cq* base)
{
    struct cq* cq = (struct cq*)base;
    pthread_mutex_lock(&lock);
    if (cq->unacknowledged_events > 0)
        misuse("ibv_destroy_cq would wait forever for ibv_ack_cq_events");
    struct cq** link = &queues;
    while (*link != cq)
        link = &(*link)->next;
    *link = cq->next;
    if (base->channel)
        base->channel->refcnt--;
    pthread_mutex_unlock(&lock);
    free(cq);
    return 0;
}

void lab_complete(struct ibv_cq* base, const struct ibv_wc* completion)
{
    struct cq* cq = (struct cq*)base;
    pthread_mutex_lock(&lock);
    if (cq->count == base->cqe)
        misuse("completion queue overrun");
    cq->ring[(cq->first + cq->count++) % base->cqe] = *completion;
    bool notify = cq->armed && base->channel;
    cq->armed = false;
    cq->undelivered_events += notify;
    pthread_mutex_unlock(&lock);
    if (notify)
        eventfd_write(base->channel->fd, 1);
}

int lab_poll_cq(struct ibv_cq* base, int most, struct ibv_wc* completions)
{
    struct cq* cq = (struct cq*)base;
    int taken = 0;
    pthread_mutex_lock(&lock);
    for (; taken < most && cq->count > 0; cq->count--) {
        completions[taken++] = cq->ring[cq->first];
        cq->first = (cq->first + 1) % base->cqe;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

int lab_arm_cq(struct ibv_cq* base, int solicited_only)
{
    if (solicited_only)
        return EOPNOTSUPP;
    pthread_mutex_lock(&lock);
    ((struct cq*)base)->armed = true;
    pthread_mutex_unlock(&lock);
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel* channel, struct ibv_cq** base, void** user)
{
    // A count may be left over from a queue that has been destroyed since.
    for (eventfd_t one; eventfd_read(channel->fd, &one) == 0;) {
        pthread_mutex_lock(&lock);
        struct cq* cq = queues;
        while (cq && (cq->base.channel != channel || cq->undelivered_events == 0))
            cq = cq->next;
        if (cq) {
            cq->undelivered_events--;
            cq->unacknowledged_events++;
            *base = &cq->base;
            *user = cq->base.cq_context;
        }
        pthread_mutex_unlock(&lock);
        if (cq)
            return 0;
    }
    return -1;
}

void ibv_ack_cq_events(struct ibv_cq* base, unsigned count)
{
    pthread_mutex_lock(&lock);
    ((struct cq*)base)->unacknowledged_events -= count;
    pthread_mutex_unlock(&lock);
}
