// SPDX-License-Identifier: MIT
// Asks a port's SA one question at a time, and waits for the answer. This is for tools. The daemon
// has its scheduler.
#pragma once

#include "sa_port.hpp"

namespace ibr::node {

class SaProbe {
public:
    struct Answer {
        sa::Reply reply;
        Bytes mad;
    };

    // Throws std::system_error.
    SaProbe(const PortInfo& port, std::chrono::milliseconds timeout)
        : port_(port), sa_(port), timeout_(timeout)
    {
    }

    // Sends the query twice at most. Returns nothing if the SA stays silent or busy.
    std::optional<sa::Reply> ask(const sa::Query& query);

    // Takes an sa::Query or an sa::GetRecords. Returns nothing if the SA is silent.
    template <typename Query>
    std::optional<Answer> ask_once(const Query& query, std::chrono::milliseconds timeout)
    {
        const auto tid = static_cast<sa::Tid>(++sent_);
        return exchange(sa::encode(query, tid), tid, timeout);
    }

    [[nodiscard]] const PortInfo& port() const { return port_; }
    [[nodiscard]] size_t sent() const { return sent_; }
    [[nodiscard]] double last_seconds() const { return last_seconds_; }

private:
    std::optional<Answer> exchange(const sa::Mad& query, sa::Tid tid,
                                   std::chrono::milliseconds timeout);

    PortInfo port_;
    SaPort sa_;
    std::chrono::milliseconds timeout_;
    uint32_t sent_ = 0;
    double last_seconds_ = 0;
};

} // namespace ibr::node
