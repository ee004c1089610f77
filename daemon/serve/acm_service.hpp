// SPDX-License-Identifier: MIT
// Answers ACM's requests. The sockets that carry them are AcmConnection's job.
#pragma once

#include "client_location.hpp"
#include "request_dispatcher.hpp"
#include "shared_table.hpp"

namespace ibr {

// What is known of a connection's other end.
struct AcmPeer {
    Owner owner{};
    ClientLocation location = ClientLocation::here;
    bool by_librdmacm_name = false; // it came by ibacm.sock or ibacm.port

    // libibresolve comes by those names too, but never uses transaction ID 0.
    [[nodiscard]] bool is_librdmacm(const acm::Header& request) const
    {
        return by_librdmacm_name && request.tid == 0;
    }
};

class AcmService {
public:
    AcmService(RequestDispatcher& dispatcher, SharedTable& table)
        : dispatcher_(dispatcher), table_(table)
    {
    }

    // Appends the reply to one message to `out`, now or later. If later, this returns an ID, and
    // calls answered() with that ID afterwards. `peer` and `out` must last until then, or until
    // cancel().
    template <typename Answered>
    std::optional<RequestId> handle(ByteView message, const AcmPeer& peer, Bytes& out,
                                    Answered answered)
    {
        const acm::Request message_read = acm::decode(message);
        const auto* resolve = std::get_if<acm::Resolve>(&message_read.body);
        if (!resolve) {
            answer_at_once(message_read, message, out);
            return std::nullopt;
        }
        const acm::Header& header = message_read.header;
        const Request request = translate(header, *resolve, peer);
        const auto result = dispatcher_.resolve(request, resolve);
        if (const auto* outcome = std::get_if<Outcome>(&result)) {
            append_outcome(out, header, *resolve, request.caller, peer, *outcome);
            return std::nullopt;
        }
        const RequestId id = std::get<RequestId>(result);
        dispatcher_.when_done(id, [=, this, &peer, &out, resolve = *resolve](
                                      const Request& done, const Outcome& outcome) {
            append_outcome(out, header, resolve, done.caller, peer, outcome);
            answered(id);
        });
        return id;
    }

    // From now on librdmacm is answered from the cache or refused, so that a stop need not wait.
    void stop_holding_librdmacm() { holds_librdmacm_ = false; }
    [[nodiscard]] bool is_strict() const
    {
        return dispatcher_.resolver().policy().librdmacm.strict;
    }

    void cancel(RequestId id) { dispatcher_.cancel(id); }

private:
    [[nodiscard]] Caller caller_of(const acm::Header& header, const AcmPeer& peer) const;
    [[nodiscard]] Request translate(const acm::Header& header, const acm::Resolve& resolve,
                                    const AcmPeer& peer) const;
    [[nodiscard]] uint32_t path_notes(const Outcome& outcome) const;
    void append_outcome(Bytes& out, const acm::Header& header, const acm::Resolve& resolve,
                        Caller caller, const AcmPeer& peer, const Outcome& outcome);
    void answer_at_once(const acm::Request& request, ByteView message, Bytes& out);
    [[nodiscard]] const Endpoint* endpoint_at(uint8_t index, uint8_t port_number) const;
    [[nodiscard]] std::optional<acm::Counters> counters(const acm::GetCounters& wanted) const;

    RequestDispatcher& dispatcher_;
    SharedTable& table_;
    bool holds_librdmacm_ = true;
};

} // namespace ibr
