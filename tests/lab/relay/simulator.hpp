// SPDX-License-Identifier: MIT
// A client of ibsim, which routes SMPs and plays every node's subnet management agent.
#pragma once

#include "loop.hpp"

namespace lab {

class Simulator {
public:
    using Attribute = std::array<std::uint8_t, 64>;

    struct Smp {
        std::uint16_t lid; // of the other end
        bool undeliverable;
        Bytes mad;
    };

    // One of ibsim's ten client slots, held for as long as this lives.
    class Attachment {
    public:
        Attachment(Simulator& simulator, const std::string& node,
                   std::function<void(Smp)> on_smp = {});
        Attachment(const Attachment&) = delete;
        Attachment& operator=(const Attachment&) = delete;
        ~Attachment();

        Attribute node_info();
        Attribute port_info();
        void set_is_sm(bool is_sm);
        void send(std::uint16_t dlid, View mad);

    private:
        Simulator& simulator_;
        int fd_;
        std::uint32_t slot_ = 0;
    };

    Simulator(Loop& loop, std::string socket_name);

private:
    int bound_socket(const std::string& suffix) const;
    void connect_to(int fd, const std::string& suffix) const;
    bool control(std::uint32_t slot, std::uint32_t operation, Attribute& data) const;

    Loop& loop_;
    std::string socket_name_;
    int control_;
    std::uint32_t last_client_ = 0;
};

} // namespace lab
