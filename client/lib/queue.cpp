// SPDX-License-Identifier: MIT
// Keeps the queue's descriptor readable exactly while there is work to do.
#include "queue.hpp"

#include "descriptor.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

namespace ibr::client {

Queue::Queue(Client& client, size_t capacity)
    : client_(client), entries_(capacity), transport_(client.transport_context(), buffers_),
      process_(getpid())
{
}

// A child may have closed these descriptors and reused their numbers. Unlike a socket, they have no
// inode of their own by which to tell, so a child leaves them alone.
Queue::~Queue()
{
    if (is_inherited())
        return;
    for (const int descriptor : {epoll_, timer_, results_event_})
        if (descriptor >= 0)
            close(descriptor);
}

int Queue::open()
{
    if (!entries_.is_allocated())
        return ENOMEM;
    epoll_ = move_above_stderr(epoll_create1(EPOLL_CLOEXEC));
    if (epoll_ < 0)
        return errno;
    if (const int error = watch_for_input(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), timer_))
        return error;
    return watch_for_input(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), results_event_);
}

int Queue::watch_for_input(int created, int& descriptor)
{
    descriptor = move_above_stderr(created);
    epoll_event event{.events = EPOLLIN};
    return descriptor >= 0 && epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor, &event) == 0 ? 0 : errno;
}

bool Queue::is_inherited() const
{
    return getpid() != process_;
}

int Queue::submit(const ibresolve_request& request, void* cookie, uint64_t& id)
{
    ibv_path_record hint;
    PathQuery query;
    if (const int error = to_query(request, hint, query))
        return error;
    if (entries_.is_full())
        return EAGAIN;

    // The low bits of an ID locate its entry. The high bits keep an old ID from matching again.
    Entry& entry = entries_.acquire();
    id = entry.id = ++submitted_ * IBRESOLVE_QUEUE_MAX_CAPACITY + entries_.index_of(entry);
    entry.cookie = cookie;
    if (client_.find_in_table(query, entry.result)) {
        finished_.append(entry);
    } else {
        entry.request = resolve_request(query);
        entry.deadline = client_.deadline();
        transport_.submit(entry);
        run_transport();
    }
    update_wakeups();
    return 0;
}

size_t Queue::collect(std::span<ibresolve_completion> completions)
{
    // This only consumes the one-shot events of sockets. The transport finds its work by itself.
    epoll_event events[8];
    epoll_wait(epoll_, events, std::size(events), 0);
    run_transport();

    size_t count = 0;
    while (count < completions.size() && !finished_.empty()) {
        auto& entry = static_cast<Entry&>(*finished_.first());
        completions[count++] = {.id = entry.id, .cookie = entry.cookie, .result = entry.result};
        entries_.release(entry);
    }
    update_wakeups();
    return count;
}

int Queue::cancel(uint64_t id)
{
    Entry* entry = entries_.find(id % IBRESOLVE_QUEUE_MAX_CAPACITY);
    if (!entry || entry->id != id)
        return ENOENT;
    transport_.cancel(*entry);
    entries_.release(*entry);
    update_wakeups();
    return 0;
}

void Queue::run_transport()
{
    transport_.process();
    if (const int error = watch_socket())
        transport_.fail_all(error);
    while (Transaction* transaction = transport_.take_finished())
        finished_.append(*transaction);
}

// A socket that we have closed stays in the epoll set while a forked child holds a copy of it, and
// would be readable for ever. With EPOLLONESHOT it wakes the program once at most.
int Queue::watch_socket()
{
    const pollfd target = transport_.poll_target();
    if (target.fd < 0)
        return 0;
    epoll_event event{.events = EPOLLIN | EPOLLONESHOT};
    if ((target.events & POLLOUT) != 0)
        event.events |= EPOLLOUT;
    if (epoll_ctl(epoll_, EPOLL_CTL_MOD, target.fd, &event) == 0)
        return 0;
    return errno == ENOENT && epoll_ctl(epoll_, EPOLL_CTL_ADD, target.fd, &event) == 0 ? 0 : errno;
}

void Queue::update_wakeups()
{
    // Setting a timerfd also clears its past expiry, so it is never read.
    if (const Time time = transport_.wake_time(); time != timer_setting_) {
        const itimerspec setting{.it_value = time == never ? timespec{} : to_timespec(time)};
        timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
        timer_setting_ = time;
    }
    if (const bool has_results = !finished_.empty(); has_results != results_event_is_set_) {
        eventfd_t value = 0;
        if (has_results)
            eventfd_write(results_event_, 1);
        else
            eventfd_read(results_event_, &value);
        results_event_is_set_ = has_results;
    }
}

} // namespace ibr::client
