// SPDX-License-Identifier: MIT
// A subnet's ports, cables and forwarding tables, as the SA describes them.
#pragma once

#include "sa_records.hpp"

#include <map>

namespace ibr::fabric {

// A link as one of its ends sees it.
struct LinkKind {
    LinkEnd near;
    LinkEnd far;

    auto operator<=>(const LinkKind&) const = default;
};

struct Cable {
    Lid to{}; // the base LID of the port or the switch at its far end
    LinkKind kind;
};

// The port of an adapter or a router, or a switch with all its ports.
struct Station {
    Guid guid{};
    uint8_t lmc = 0;
    bool is_switch = false;
    std::vector<Pkey> pkeys;         // sorted
    std::map<uint8_t, Cable> cables; // by port number
    Bytes forwarding;                // of a switch: the port for each LID

    void add_forwarding(const ForwardingRecord& record);
};

// By base LID. No two stations share a LID or a GUID.
using Inventory = std::map<Lid, Station>;

struct SubnetRecords {
    std::vector<NodeRecord> nodes;
    std::vector<PortInfoRecord> ports;
    std::vector<LinkRecord> links;
    std::vector<PkeyTableRecord> pkeys;
};

// The records were read one kind after another, so they need not fit together. Whatever does not
// fit is left out, and nodes then ask the SA about it. The forwarding tables are still empty.
Inventory take_inventory(const SubnetRecords& records);

} // namespace ibr::fabric
