// SPDX-License-Identifier: MIT
// Reads records and paths from the SA, one query at a time, and counts what that costs it.
#pragma once

#include "sa_probe.hpp"
#include "sa_records.hpp"

#include <stdexcept>
#include <type_traits>

namespace ibr::fabric {

// The SA is silent, busy or refuses.
class SaFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct SaCost {
    uint64_t queries = 0;
    Duration wait{}; // for the replies, which is no less than the time that the SA spent on them
};

// Every question may throw SaFailure.
class SaReader {
public:
    // Throws std::system_error.
    SaReader(const PortInfo& port, SaCost& cost);

    template <typename Record>
    std::vector<Record> records(sa::GetRecords query = {})
    {
        static_assert(!std::is_same_v<Record, ForwardingRecord>, "use ForwardingReader");
        query.attribute = Record::attribute;
        return decode_records<Record>(table(query));
    }

    // Only for ForwardingReader. It asks once, and returns nothing if the SA is silent.
    std::optional<std::vector<ForwardingRecord>> try_forwarding(Lid lid);
    // Returns nothing if there is no such path.
    std::optional<Path> path(const PathQuery& query);
    // One path to every port. The query names no destination.
    std::vector<Path> row(const PathQuery& query);
    bool has_qos();
    SmInfoRecord master();
    // OpenSM drops a query with a wrong key and logs an error, so do not repeat this often.
    bool accepts_key(uint64_t key);

    [[nodiscard]] const PortInfo& port() const { return probe_.port(); }
    [[nodiscard]] const SaCost& cost() const { return cost_; }

private:
    template <typename Query>
    std::optional<node::SaProbe::Answer> ask_once(const Query& query, std::chrono::seconds timeout);
    template <typename Query>
    node::SaProbe::Answer ask(const Query& query, bool is_large, std::string_view what);
    Bytes table(const sa::GetRecords& query);

    node::SaProbe probe_;
    SaCost& cost_;
};

} // namespace ibr::fabric
