// SPDX-License-Identifier: MIT
// Asks a port's SA directly, and not through the daemon that is being checked.
#pragma once

#include "sa_port.hpp"

namespace ibr::cli {

class SaProbe {
public:
    // Throws std::system_error.
    SaProbe(const PortInfo& port, std::chrono::milliseconds timeout)
        : port_(port), sa_(port), timeout_(timeout)
    {
    }

    // Sends the query twice at most. Returns nothing if the SA stays silent or busy.
    std::optional<sa::Reply> ask(const sa::Query& query);

    [[nodiscard]] const PortInfo& port() const { return port_; }
    [[nodiscard]] size_t sent() const { return sent_; }
    [[nodiscard]] double last_seconds() const { return last_seconds_; }

private:
    std::optional<sa::Reply> ask_once(const sa::Query& query);

    PortInfo port_;
    node::SaPort sa_;
    std::chrono::milliseconds timeout_;
    uint32_t sent_ = 0;
    double last_seconds_ = 0;
};

} // namespace ibr::cli
