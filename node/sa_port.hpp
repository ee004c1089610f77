// SPDX-License-Identifier: MIT
// Sends one port's MADs to the SA, and receives the SA's, through libibumad.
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

    // A MAD before it is decoded. It is empty if there was none.
    struct Undecoded {
        Received envelope;
        Bytes mad;
    };

    // Throws std::system_error.
    explicit SaPort(const PortInfo& port);
    SaPort(const SaPort&) = delete;
    SaPort& operator=(const SaPort&) = delete;
    ~SaPort();

    // Turns the constructor's exception into the reason for skipping the port.
    static SkippedPort explain(const PortInfo& port, const std::system_error& failure);

    // Waits until receive() has something, and returns whether it has. A negative time waits for
    // ever. This is a cancellation point.
    [[nodiscard]] bool wait(int milliseconds) const;
    // These two never block.
    [[nodiscard]] Received receive() const;
    [[nodiscard]] Undecoded receive_undecoded() const;

    // Registers for the SA's Reports, or unregisters. Returns whether Reports will come, because
    // only one program on a port can have them.
    bool want_reports(bool wanted);

    // Neither function reports a failure, because a MAD that cannot be sent is handled like a lost
    // one.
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
