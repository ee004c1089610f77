// SPDX-License-Identifier: MIT
#pragma once

#include "fabric.hpp"
#include "inbox.hpp"
#include "sa_codec.hpp"

#include <thread>

namespace ibr {

// One port's MADs to and from the SA. Sending never blocks. A thread receives, because libibumad
// promises no more of its descriptor than that umad_poll() works on it.
class SaChannel {
public:
    struct Lost {}; // the device has gone; nothing more will come

    struct Received {
        Lid sender{};
        std::optional<Gid> sender_gid; // if it came with a GRH
        std::variant<std::monostate, sa::Reply, sa::Report, Lost> what;
    };

    // Throws std::system_error. The handler may destroy the channel.
    SaChannel(EventLoop& loop, const PortInfo& port,
              std::function<void(std::vector<Received>)> handler);
    SaChannel(const SaChannel&) = delete;
    SaChannel& operator=(const SaChannel&) = delete;
    ~SaChannel();

    // Every MAD that has arrived, even if the thread has not run since.
    std::vector<Received> take_arrivals();

    // Returns whether Reports will come: only one program on a port can have them.
    bool want_reports(bool wanted);

    // A MAD that cannot be sent is like one that is lost, so neither reports failure.
    void send_query(const PortInfo& port, const sa::Mad& mad, Duration timeout);
    void acknowledge(const PortInfo& port, const Received& report);

private:
    class Umad {
    public:
        explicit Umad(const PortInfo& port);
        Umad(const Umad&) = delete;
        Umad& operator=(const Umad&) = delete;
        ~Umad();
        [[nodiscard]] int id() const { return id_; }

    private:
        int id_;
    };

    bool post_next_mad();
    void read_mads();
    void send(const PortInfo& port, int agent, const std::optional<Gid>& gid, const sa::Mad& mad,
              int timeout_ms);

    Umad umad_;
    int query_agent_;
    int report_agent_ = -1;
    Inbox<Received> inbox_;
    std::mutex receiving_; // held while a MAD is neither in the kernel's queue nor in the inbox
    std::thread reader_;
};

} // namespace ibr
