// SPDX-License-Identifier: MIT
// Every node's ib_umad and ib_mad: agents, transaction IDs, timeouts, retries and RMPP.
#pragma once

#include "wire.hpp"

#include <bitset>
#include <infiniband/umad.h>

namespace lab {

struct Agent {
    unsigned management_class = 0, class_version = 0, rmpp_version = 0;
    std::bitset<128> methods; // the requests that it takes
    std::uint32_t high_tid = 0;
};

class MadLayer {
public:
    MadLayer(Loop& loop, Simulator& simulator, Ports& ports, Wire& wire, SaTap& tap);

    unsigned open(const std::string& node, bool oracle, Connection& connection);
    unsigned add_agent(unsigned file_id, Agent agent);
    void remove_agent(unsigned file_id, unsigned agent_id);

    unsigned lost_smp_attribute = 0; // SMPs for it are lost; no attribute is 0

private:
    struct File {
        Port* port;
        Connection* connection;
        bool oracle;
        std::map<unsigned, Agent> agents{};
    };

    struct Request {
        File* file;
        unsigned agent_id;
        ib_mad_addr_t address;
        Packet packet;
        std::chrono::milliseconds timeout;
        unsigned retries;
        Loop::Timer timer{};
    };

    using Key = std::pair<const Port*, std::uint64_t>; // the TID includes the agent's half
    using Requests = std::map<Key, Request>;

    File& caught_up_file(unsigned file_id);
    void close(unsigned file_id);
    void forget_agent(File& file, unsigned agent_id);
    std::pair<File*, unsigned> find_agent(const Port& port,
                                          const std::function<bool(const Agent&)>& wanted);

    std::size_t take_frame(File& file, View input);
    void send(File& file, const ib_user_mad_t& header, View mad);
    void attempt(Requests::iterator request);
    void transmit(Port& port, const Packet& packet);
    void time_out(Requests::iterator request);
    Request finish(Requests::iterator request);

    Simulator::Attachment& attachment(Port& port);
    void receive_smp(Port& port, Simulator::Smp smp);
    void receive_gmp(Port& port, Packet packet);
    void dispatch(Port& port, const ib_mad_addr_t& source, Bytes mad);

    Loop& loop_;
    Simulator& simulator_;
    Ports& ports_;
    Wire& wire_;
    SaTap& tap_;
    std::map<unsigned, File> files_;
    Requests requests_;
    std::map<const Port*, Simulator::Attachment> attachments_;
    unsigned last_file_ = 0;
    std::uint16_t last_high_tid_ = 0; // ibsim takes the top 16 bits of an SMP's TID for itself
    bool refresh_due_ = false;
};

} // namespace lab
