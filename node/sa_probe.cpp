// SPDX-License-Identifier: MIT
// Sends one query, and waits for its reply.
#include "sa_probe.hpp"

namespace ibr::node {

std::optional<sa::Reply> SaProbe::ask(const sa::Query& query)
{
    auto answer = ask_once(query, timeout_);
    if (!answer)
        answer = ask_once(query, timeout_);
    if (!answer || answer->reply.status == sa::Status::busy)
        return std::nullopt;
    return std::move(answer->reply);
}

std::optional<SaProbe::Answer> SaProbe::exchange(const sa::Mad& query, sa::Tid tid,
                                                 std::chrono::milliseconds timeout)
{
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    sa_.send_query(port_, query, timeout);
    for (;;) {
        const auto left =
            std::chrono::ceil<std::chrono::milliseconds>(start + timeout - Clock::now());
        if (left.count() <= 0 || !sa_.wait(static_cast<int>(left.count())))
            return std::nullopt;
        SaPort::Undecoded received = sa_.receive_undecoded();
        if (std::holds_alternative<SaPort::Lost>(received.envelope.what))
            return std::nullopt;
        auto decoded = sa::decode(received.mad);
        auto* reply = std::get_if<sa::Reply>(&decoded);
        if (reply && reply->tid == tid && received.envelope.sender == port_.sm_lid) {
            last_seconds_ = std::chrono::duration<double>(Clock::now() - start).count();
            return Answer{std::move(*reply), std::move(received.mad)};
        }
    }
}

} // namespace ibr::node
