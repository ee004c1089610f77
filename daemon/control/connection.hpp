// SPDX-License-Identifier: MIT
// One client of the control socket: it reads one request, writes the reply, and closes.
#pragma once

#include "task.hpp"

namespace ibr::control {

class Connection {
public:
    // Finishes the output or returns a task that will. It may throw Refusal.
    using Start = std::function<std::unique_ptr<Task>(const Command&, Output&)>;

    Connection(EventLoop& loop, Fd socket, Start start);

    // Call it at the end of each turn. It returns false when the connection is over.
    bool serve();

private:
    void on_ready(uint32_t events);
    void read();
    void write();

    Fd socket_;
    Start start_;
    Watch watch_;
    Timer next_step_;
    Timer timeout_; // for sending the request, and then for reading the reply

    std::string input_;
    Output output_;
    std::unique_ptr<Task> task_;
    bool has_request_ = false;
    bool is_endless_ = false; // then the client may stop reading for any time
    bool blocked_ = false;
    bool over_ = false;
};

} // namespace ibr::control
