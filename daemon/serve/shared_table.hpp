// SPDX-License-Identifier: MIT
// The file behind the shared table: it makes it, maps it, renews its lease and retires it.
#pragma once

#include "event_loop.hpp"
#include "resolver.hpp"
#include "shared_answers.hpp"

namespace ibr {

class SharedTable {
public:
    // Retires the table that an earlier run left at that path.
    SharedTable(EventLoop& loop, Resolver& resolver, std::string path);
    SharedTable(const SharedTable&) = delete;
    SharedTable& operator=(const SharedTable&) = delete;
    ~SharedTable() { close(); }

    // If the file cannot be made, this only logs a warning, and clients use the socket.
    void set_enabled(bool enabled);

    // Shares a successful outcome, if it may be shared.
    void publish(const acm::Resolve& question, Caller caller, const Outcome& outcome,
                 uint32_t path_notes);
    // Fills an empty outcome from the table, or returns false.
    bool find(const acm::Resolve& question, const Request& request, Outcome& outcome)
    {
        apply_invalidations();
        return answers_ && !question.query_sa && !request.from_other_namespace &&
               answers_->find(question, request.caller, resolver_.now(), outcome);
    }
    // Drops what the core has invalidated. Call this before taking the
    // replies out of the outbox, and before sleeping. Do not call it while those replies are being
    // delivered, because one of them could then bring back a dropped answer.
    void apply_invalidations()
    {
        if (!resolver_.outbox().invalidations.empty())
            apply(resolver_.take_invalidations());
    }
    [[nodiscard]] size_t size() const { return writer_ ? writer_->answer_count() : 0; }

private:
    struct Unmap {
        void operator()(table::Layout* table) const;
    };

    void open();
    void close();
    void apply(const Invalidations& invalidations);
    bool reserve_next_slot();
    void renew_lease();

    Resolver& resolver_;
    std::string path_;
    Fd file_;
    std::unique_ptr<table::Layout, Unmap> table_;
    std::optional<table::Writer> writer_;
    std::optional<SharedAnswers> answers_;
    uint32_t reserved_slots_ = 0;
    Time last_expiry_{};
    Timer lease_;
};

} // namespace ibr
