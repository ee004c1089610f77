// SPDX-License-Identifier: MIT
// The queue of <ibresolve.h>: a Transport behind one descriptor that an event loop can poll.
#pragma once

#include "client.hpp"

namespace ibr::client {

// The program polls an epoll descriptor, which stays the same while sockets come and go. It watches
// the transport's socket, a timerfd for the transport's wake time, and an eventfd that is set while
// results are waiting. The header describes each call.
class Queue {
public:
    Queue(Client& client, size_t capacity);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    int open();
    [[nodiscard]] bool is_inherited() const;
    [[nodiscard]] int descriptor() const { return epoll_; }

    int submit(const ibresolve_request& request, void* cookie, uint64_t& id);
    size_t collect(std::span<ibresolve_completion> completions);
    int cancel(uint64_t id);

private:
    struct Entry : Transaction {
        uint64_t id = 0;
        void* cookie = nullptr;
    };

    int watch_for_input(int created, int& descriptor);
    void run_transport();
    int watch_socket();
    void update_wakeups();

    Client& client_;
    TransactionStore<Entry> entries_;
    TransactionList finished_;
    uint64_t submitted_ = 0;
    Transport::PipelineBuffers buffers_;
    Transport transport_;

    pid_t process_;
    int epoll_ = -1;
    int timer_ = -1;
    int results_event_ = -1;
    Time timer_setting_ = never;
    bool results_event_is_set_ = false;
};

} // namespace ibr::client
