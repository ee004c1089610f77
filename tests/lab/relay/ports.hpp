// SPDX-License-Identifier: MIT
// What each adapter port looks like to its node, and the events that its changes raise.
//
// ibsim is the authority for PortInfo. What it does not keep (the SM's SL, ClientReregister,
// alias GUIDs) or does not tell in full (P_Keys) is taken from the SM's SMPs as they pass.
#pragma once

#include "simulator.hpp"

#include <infiniband/verbs.h>
#include <set>

namespace lab {

struct Port {
    std::string node; // empty until somebody asks for it by name
    std::uint64_t node_guid = 0, prefix = 0;
    unsigned state = IBV_PORT_DOWN, physical_state = 0, lid = 0, lmc = 0, sm_lid = 0, sm_sl = 0;
    unsigned capabilities = 0, mtu = 0, subnet_timeout = 0, width = 0, speed = 0;
    std::array<std::uint16_t, LAB_PKEYS> pkeys{0xffff};
    std::array<std::uint64_t, LAB_GIDS> guids{};

    std::map<Gid, std::uint16_t> groups; // those joined at the SA, with their LIDs
    std::set<Connection*> watchers;
    unsigned users = 0;

    bool owns(std::uint16_t dlid) const { return dlid >= lid && dlid < lid + (1u << lmc); }
    bool owns(const Gid& gid) const;
    Gid gid(std::size_t index) const;
    std::uint16_t pkey(std::size_t index) const { return index < pkeys.size() ? pkeys[index] : 0; }
    void raise(ibv_event_type event) const;
};

// The same partition, with a full member at one end at least.
inline bool pkeys_match(std::uint16_t a, std::uint16_t b)
{
    return (a & 0x7fff) != 0 && (a & 0x7fff) == (b & 0x7fff) && (a | b) & 0x8000;
}

class Ports {
public:
    explicit Ports(Simulator& simulator) : simulator_(simulator) {}

    Port& named(const std::string& node);
    // Only ports with an open descriptor are kept up to date, and only they can receive.
    Port& acquire(const std::string& node);
    void release(Port& port);
    const std::vector<Port*>& in_use() const { return in_use_; }

    // Looks for changes that no SMP made, such as a pulled cable.
    void refresh();
    // Learns from a directed-route SMP, and adds to the response what ibsim leaves out.
    void observe(const Port& sender, View request, Bytes& response);

    bool honour_reregister = true;
    // ibsim's ports all take 2,048 bytes. With this, some of every kind of node take less.
    bool mix_mtus = false;

private:
    void read(Port& port);
    void port_info_set(Port& port, View data);
    void lower_mtu(std::uint64_t node_guid, View request, std::span<std::uint8_t> answer);

    Simulator& simulator_;
    std::map<std::uint64_t, Port> by_guid_;
    std::map<std::string, Port*> by_name_;
    std::map<std::pair<const Port*, Bytes>, Port*> by_route_;
    std::map<std::pair<const Port*, Bytes>, std::uint64_t> node_by_route_;
    std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint8_t> neighbour_mtus_;
    std::vector<Port*> in_use_;
};

} // namespace lab
