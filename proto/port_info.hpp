// SPDX-License-Identifier: MIT
// Describes this node's ports, and says why a port is not used.
#pragma once

#include "snapshot.hpp"

#include <array>

namespace ibr {

struct PortInfo {
    std::string device;
    uint8_t number = 1;
    uint8_t device_port_count = 1;
    Guid device_guid{};

    bool active = false;
    Lid lid{};
    uint8_t lmc = 0;
    Lid sm_lid{};
    uint8_t sm_sl = 0;
    std::vector<Gid> gids;   // the port's own GID, then its aliases
    std::vector<Pkey> pkeys; // the whole P_Key table, with its unused entries
    uint8_t rate = 0;        // as a path record encodes it
    uint8_t mtu = 0;         // as a path record encodes it; 0 without verbs
    uint8_t subnet_timeout = 0;
    // A virtual function may need a GRH. Only the SA then knows a path's hop limit.
    bool needs_grh = false;

    bool has_verbs = false;   // without verbs, there are no events and no multicast
    bool has_reports = false; // whether the SA's notices can reach us

    [[nodiscard]] std::string name() const;
    [[nodiscard]] Gid gid() const { return gids.empty() ? Gid{} : gids.front(); }
    [[nodiscard]] std::optional<Gid> find_gid(Guid guid) const;
    // Finds a source GID in the port's GID table. The link-local prefix matches the port's own
    // prefix.
    [[nodiscard]] std::optional<Gid> find_source(const Gid& source) const;
    [[nodiscard]] bool owns(Lid other) const { return raw(other) >> lmc == raw(lid) >> lmc; }
    // Finds the partition in the port's P_Key table. Returns this very P_Key if the table has it,
    // and otherwise the one with the other kind of membership.
    [[nodiscard]] std::optional<Pkey> find_pkey(Pkey wanted) const;
    [[nodiscard]] bool has_several_partitions() const;
    [[nodiscard]] Snapshot::Identity identity() const;

    bool operator==(const PortInfo&) const = default;
};

// A port, or a whole device, that lookups cannot start from.
struct SkippedPort {
    enum class Reason : uint8_t {
        ethernet, // RoCE and iWARP have no SA
        omni_path,
        no_qp1, // a device for subnet management alone
        excluded,
        // The reasons from here on are faults.
        unreadable,
        no_umad,
    };
    static constexpr std::array<std::string_view, 6> reason_names = {
        "ethernet", "omni_path", "no_qp1", "excluded", "unreadable", "no_umad"};

    std::string name;
    Reason reason{};
    std::string error; // set only for a fault

    [[nodiscard]] bool is_fault() const { return reason >= Reason::unreadable; }
    [[nodiscard]] std::string_view reason_name() const
    {
        return reason_names.at(static_cast<size_t>(reason));
    }
};

} // namespace ibr
