// SPDX-License-Identifier: MIT
// Brings one endpoint's multicast datagrams to the event loop.
#pragma once

#include "background.hpp"
#include "peer_queue_pair.hpp"

namespace ibr {

// The queue pair is created and destroyed on other threads, because each takes several firmware
// commands.
class PeerChannel {
public:
    struct Handlers {
        PeerQueuePair::Receiver received;
        std::function<void()> broken; // must not destroy the channel at once
        std::function<void()> opened;
        std::function<void(const std::string& error)> failed_to_open; // may destroy the channel
    };

    PeerChannel(EventLoop& loop, Background& background, node::Verbs device, const PortInfo& port,
                const Path& group, Handlers handlers);
    PeerChannel(const PeerChannel&) = delete;
    PeerChannel& operator=(const PeerChannel&) = delete;

    // Sends to one peer, or to the group if `to` is empty. Until the queue pair exists, as many
    // datagrams wait for it as it will hold.
    void send(const std::optional<PeerSender>& to, const PeerQueuePair::Payload& payload);
    [[nodiscard]] bool is_open() const { return queue_pair_ != nullptr; }
    [[nodiscard]] const Path& group() const { return group_; }

private:
    struct Opening {
        std::shared_ptr<PeerQueuePair> queue_pair;
        std::string error = "cannot start a thread"; // why there is no queue pair
    };

    void finish_opening(Opening opening);
    void report_if_broken();

    EventLoop& loop_;
    Path group_;
    Handlers handlers_;
    std::vector<std::pair<std::optional<PeerSender>, PeerQueuePair::Payload>> unsent_;
    std::shared_ptr<PeerQueuePair> queue_pair_;
    std::optional<Watch> watch_;
    // The opening holds a weak pointer to this, so its result is dropped if the channel has gone.
    std::shared_ptr<PeerChannel*> self_ = std::make_shared<PeerChannel*>(this);
};

} // namespace ibr
