// SPDX-License-Identifier: MIT
#pragma once

#include "desk.hpp"
#include "shared_table.hpp"

namespace ibr {

// What ACM's requests mean, apart from the sockets that carry them.
class AcmService {
public:
    AcmService(Desk& desk, SharedTable& table) : desk_(desk), table_(table) {}

    // Appends the reply to one message, now or later. If later, it returns an ID and then calls
    // answered() with it; out must last until then, or until the request is cancelled.
    template <typename Answered>
    std::optional<RequestId> handle(ByteView message, Owner owner, Bytes& out, Answered answered)
    {
        if (repeat_answer(message, out))
            return std::nullopt;
        acm::Request request = acm::decode(message);
        auto* resolve = std::get_if<acm::Resolve>(&request.body);
        if (!resolve) {
            answer_at_once(request, message, out);
            return std::nullopt;
        }
        const Request translated = translate(*resolve, owner);
        return desk_.submit(
            translated, [this, &out, answered, header = request.header,
                         resolve = std::move(*resolve)](const Request&, const Outcome& outcome) {
                append_outcome(out, header, resolve, outcome);
                if (outcome.id)
                    answered(*outcome.id);
            });
    }

    void cancel(RequestId id) { desk_.cancel(id); }
    Owner new_owner() { return desk_.new_owner(); }

private:
    bool repeat_answer(ByteView message, Bytes& out);
    static Request translate(const acm::Resolve& resolve, Owner owner);
    void append_outcome(Bytes& out, const acm::Header& header, const acm::Resolve& resolve,
                        const Outcome& outcome);
    void answer_at_once(const acm::Request& request, ByteView message, Bytes& out);
    [[nodiscard]] const Endpoint* endpoint_at(uint8_t index, uint8_t port_number) const;
    [[nodiscard]] std::optional<acm::Counters> counters(const acm::GetCounters& wanted) const;

    Desk& desk_;
    SharedTable& table_;
};

} // namespace ibr
