// SPDX-License-Identifier: MIT
// Compares a map's paths with the SA's, a row at a time. A row is the paths from one port in one
// partition.
#pragma once

#include "fabric/lease.hpp"
#include "fabric/map.hpp"
#include "sa_reader.hpp"

#include <random>

namespace ibr::fabric {

struct Mismatch {
    PathQuery query;
    Path from_map;
    std::optional<Path> from_sa;
};

std::string to_string(const Mismatch& mismatch);

struct Row {
    const MapPort* source = nullptr;
    Pkey pkey;
};

struct Tally {
    uint64_t compared = 0;
    std::vector<Mismatch> mismatches;
};

// The map's side is computed by the same code as on a node, and under the same lease. Everything
// that takes an SaReader may throw SaFailure.
class Comparison {
public:
    explicit Comparison(std::shared_ptr<const Map> map);

    [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
    // There must be one.
    Row random_row() { return rows_[random_() % rows_.size()]; }

    // Where a bulk query would not do, it asks about at most this many ports, chosen at random.
    Tally compare(SaReader& sa, const Row& row, const Lease& lease, size_t max_single_queries);
    // Compares one path, if the map has it.
    Tally compare(SaReader& sa, const PathQuery& query, const Lease& lease) const;

private:
    struct Expected {
        PathQuery query;
        Path path;
    };

    [[nodiscard]] bool reaches_every_port(const Row& row, const Lease& lease, size_t paths) const;
    void compare_in_bulk(SaReader& sa, const std::vector<Expected>& expected, Tally& tally);
    PathQuery with_random_extras(PathQuery query, const Lease& lease);

    std::shared_ptr<const Map> map_;
    std::vector<Row> rows_;
    std::mt19937_64 random_{std::random_device{}()};
    bool is_bulk_reply_incomplete_ = false;
};

} // namespace ibr::fabric
