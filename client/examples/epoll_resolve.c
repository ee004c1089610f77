// SPDX-License-Identifier: MIT
// Resolves many destinations from an epoll loop, and prints each path as it arrives.
//
//     epoll-resolve DESTINATION...
//
// A real program would have its own sockets and timers in the same epoll set.
#include <ibresolve.h>

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>

enum { QUEUE_CAPACITY = 1024, COLLECT_AT_ONCE = 64 };

static void check(int error, const char* what)
{
    if (error != 0)
        errx(1, "%s: %s", what, ibresolve_strerror(error));
}

// Returns 0 if the queue is full. The cookie is the destination's text.
static int submit(struct ibresolve_queue* queue, char* destination)
{
    struct ibresolve_request request = {0};
    check(ibresolve_parse_addr(&request.destination, IBRESOLVE_ADDR_NONE, destination),
          destination);
    const int error = ibresolve_queue_submit(queue, &request, destination, NULL);
    if (error != EAGAIN)
        check(error, destination);
    return error == 0;
}

static void print(const char* destination, const struct ibresolve_result* result)
{
    const struct ibv_path_record* path = &result->route.path;
    if (result->error == 0)
        printf("%s: DLID %d, SL %d\n", destination, be16toh(path->dlid),
               be16toh(path->qosclass_sl) & 0xf);
    else
        printf("%s: %s\n", destination, ibresolve_strerror(result->error));
}

int main(int argc, char** argv)
{
    if (argc < 2)
        errx(2, "usage: epoll-resolve DESTINATION...");
    struct ibresolve* handle = NULL;
    struct ibresolve_queue* queue = NULL;
    check(ibresolve_open(&handle, NULL), "ibresolve_open");
    check(ibresolve_queue_open(handle, QUEUE_CAPACITY, &queue), "ibresolve_queue_open");

    // The descriptor never changes, even if the daemon restarts, so it is added once.
    const int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    if (loop < 0 || epoll_ctl(loop, EPOLL_CTL_ADD, ibresolve_queue_fd(queue), &event) != 0)
        err(1, "epoll");

    int status = 0;
    for (int next = 1, left = argc - 1; left > 0;) {
        while (next < argc && submit(queue, argv[next]))
            ++next;
        // The queue keeps its own timeouts, so the loop needs none.
        if (epoll_wait(loop, &event, 1, -1) < 0 && errno != EINTR)
            err(1, "epoll_wait");

        struct ibresolve_completion done[COLLECT_AT_ONCE];
        size_t count = COLLECT_AT_ONCE;
        check(ibresolve_queue_collect(queue, done, &count), "ibresolve_queue_collect");
        for (size_t i = 0; i < count; ++i, --left) {
            print(done[i].cookie, &done[i].result);
            status |= done[i].result.error != 0;
        }
    }
    ibresolve_queue_close(queue);
    ibresolve_close(handle);
    return status;
}
