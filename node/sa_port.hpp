// SPDX-License-Identifier: MIT
// One port's MADs to and from the SA, through libibumad.
#pragma once

#include "port_info.hpp"
#include "sa_codec.hpp"

#include <chrono>
#include <system_error>

namespace ibr::node {

class SaPort {
public:
    struct Lost {}; // the device has gone; nothing more will come

    struct Received {
        Lid sender{};
        std::optional<Gid> sender_gid; // if it came with a GRH
        std::variant<std::monostate, sa::Reply, sa::Report, Lost> what;
    };

    // Throws std::system_error.
    explicit SaPort(const PortInfo& port);
    SaPort(const SaPort&) = delete;
    SaPort& operator=(const SaPort&) = delete;
    ~SaPort();

    // What the constructor's failure means for the port.
    static SkippedPort explain(const PortInfo& port, const std::system_error& failure);

    // Whether receive() has something. A negative time is for ever. A cancellation point.
    [[nodiscard]] bool wait(int milliseconds) const;
    // Never blocks.
    [[nodiscard]] Received receive() const;

    // Returns whether Reports will come: only one program on a port can have them.
    bool want_reports(bool wanted);

    // A MAD that cannot be sent is like one that is lost, so neither reports failure.
    void send_query(const PortInfo& port, const sa::Mad& mad,
                    std::chrono::nanoseconds timeout) const;
    void acknowledge(const PortInfo& port, const Received& report) const;

private:
    void send(const PortInfo& port, int agent, const std::optional<Gid>& gid, const sa::Mad& mad,
              int timeout_ms) const;

    int umad_;
    int query_agent_;
    int report_agent_ = -1;
};

} // namespace ibr::node
