// SPDX-License-Identifier: MIT
#pragma once

#include "acm_codec.hpp"
#include "event_loop.hpp"
#include "resolver.hpp"
#include "table_writer.hpp"

namespace ibr {

// Copies answers into the file that the client library reads; table_layout.hpp has its rules.
class SharedTable {
public:
    // Retires what an earlier run left at that path.
    SharedTable(EventLoop& loop, const Resolver& resolver, std::string path);
    SharedTable(const SharedTable&) = delete;
    SharedTable& operator=(const SharedTable&) = delete;
    ~SharedTable() { close(); }

    // Failing to make the file is only a warning: clients then use the socket.
    void set_enabled(bool enabled);

    void publish(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                 uint32_t path_notes);
    // What a client would find. The answer's endpoint is a position in the resolver's list.
    bool find(const table::Key& key, table::Answer& answer);
    // Empties the table if the core has voided any answer. Call it before every reply or sleep.
    void sync();
    [[nodiscard]] size_t size() const { return writer_ ? writer_->slots_used() : 0; }

private:
    struct Unmap {
        void operator()(table::Layout* table) const;
    };

    void open();
    void close();
    bool reserve_next_slot();
    void renew_lease();

    const Resolver& resolver_;
    std::string path_;
    Fd file_;
    std::unique_ptr<table::Layout, Unmap> table_;
    std::optional<table::Writer> writer_;
    uint32_t reserved_slots_ = 0;
    uint64_t revision_ = 0;
    Time last_expiry_{};
    Timer lease_;
};

} // namespace ibr
