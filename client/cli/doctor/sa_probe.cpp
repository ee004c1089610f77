// SPDX-License-Identifier: MIT
// Sends one query at a time, and waits for its reply.
#include "sa_probe.hpp"

namespace ibr::cli {

std::optional<sa::Reply> SaProbe::ask(const sa::Query& query)
{
    auto reply = ask_once(query);
    if (!reply)
        reply = ask_once(query);
    return reply && reply->status == sa::Status::busy ? std::nullopt : reply;
}

std::optional<sa::Reply> SaProbe::ask_once(const sa::Query& query)
{
    using Clock = std::chrono::steady_clock;
    const auto tid = static_cast<sa::Tid>(++sent_);
    const auto start = Clock::now();
    sa_.send_query(port_, sa::encode(query, tid), timeout_);
    for (;;) {
        const auto left =
            std::chrono::ceil<std::chrono::milliseconds>(start + timeout_ - Clock::now());
        if (left.count() <= 0 || !sa_.wait(static_cast<int>(left.count())))
            return std::nullopt;
        node::SaPort::Received received = sa_.receive();
        if (std::holds_alternative<node::SaPort::Lost>(received.what))
            return std::nullopt;
        auto* reply = std::get_if<sa::Reply>(&received.what);
        if (reply && reply->tid == tid && received.sender == port_.sm_lid) {
            last_seconds_ = std::chrono::duration<double>(Clock::now() - start).count();
            return std::move(*reply);
        }
    }
}

} // namespace ibr::cli
