// SPDX-License-Identifier: MIT
// The daemon's own shared table on ordinary memory, read as the client library reads it.
#pragma once

#include "shared_answers.hpp"

#include <memory>

namespace ibr::scenario {

class TableInMemory {
public:
    explicit TableInMemory(uint32_t capacity = table::slot_count);

    // Does nothing for a request that ACM cannot carry, or an outcome that may not be shared.
    void publish(const Request& request, const Outcome& outcome, Time now);
    void invalidate(const Invalidations& invalidations) { answers_.invalidate(invalidations); }

    [[nodiscard]] std::optional<Path> find(const Request& request, Time now) const;
    // What the daemon itself would take from the table.
    [[nodiscard]] std::optional<Outcome> outcome_for(const Request& request, Time now) const;
    [[nodiscard]] size_t size() const { return writer_.answer_count(); }

private:
    std::unique_ptr<table::Layout, void (*)(table::Layout*)> layout_;
    table::Writer writer_;
    SharedAnswers answers_{writer_};
};

} // namespace ibr::scenario
