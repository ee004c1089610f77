// SPDX-License-Identifier: MIT
#pragma once

#include "task.hpp"

namespace ibr::control {

// One client of the control socket: a line in, lines out, and the end.
class Connection {
public:
    // Finishes the output or returns a task that will. It may throw Refusal.
    using Start = std::function<std::unique_ptr<Task>(const Command&, Output&)>;

    Connection(EventLoop& loop, Fd socket, Start start);

    // For the end of a turn. False when the connection is over.
    bool serve();

private:
    void on_ready(uint32_t events);
    void read();
    void write();

    Fd socket_;
    Start start_;
    Watch watch_;
    Timer next_step_;
    Timer patience_;

    std::string input_;
    Output output_;
    std::unique_ptr<Task> task_;
    bool has_request_ = false;
    bool is_endless_ = false; // a monitor may pause for as long as it likes
    bool blocked_ = false;
    bool over_ = false;
};

} // namespace ibr::control
