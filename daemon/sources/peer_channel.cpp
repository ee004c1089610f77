// SPDX-License-Identifier: MIT
// Opens a multicast queue pair in the background, and then watches it.
#include "peer_channel.hpp"

namespace ibr {

PeerChannel::PeerChannel(EventLoop& loop, Background& background, node::Verbs device,
                         const PortInfo& port, const Path& group, Handlers handlers)
    : loop_(loop), group_(group), handlers_(std::move(handlers))
{
    background.run(
        [device = std::move(device), port, group] {
            try {
                return Opening{std::make_shared<PeerQueuePair>(device, port, group), {}};
            } catch (const std::exception& error) {
                return Opening{nullptr, error.what()};
            }
        },
        [&background, weak_self = std::weak_ptr(self_)](Opening opening) {
            opening.queue_pair = background.adopt(std::move(opening.queue_pair));
            if (const auto self = weak_self.lock())
                (*self)->finish_opening(std::move(opening));
        });
}

void PeerChannel::finish_opening(Opening opening)
{
    try {
        if (opening.queue_pair)
            watch_.emplace(loop_, opening.queue_pair->fd(), [this](uint32_t) {
                queue_pair_->receive(handlers_.received);
                report_if_broken();
            });
    } catch (const std::system_error& error) {
        opening.error = error.what();
    }
    if (!watch_) {
        std::function{handlers_.failed_to_open}(opening.error);
        return;
    }
    queue_pair_ = std::move(opening.queue_pair);
    for (const auto& [to, payload] : std::exchange(unsent_, {}))
        queue_pair_->send(to, payload);
    handlers_.opened();
    report_if_broken();
}

void PeerChannel::send(const std::optional<PeerSender>& to, const PeerQueuePair::Payload& payload)
{
    if (queue_pair_) {
        queue_pair_->send(to, payload);
        report_if_broken();
    } else if (unsent_.size() < PeerQueuePair::send_depth) {
        unsent_.emplace_back(to, payload);
    }
}

void PeerChannel::report_if_broken()
{
    if (!queue_pair_->is_broken())
        return;
    watch_.reset(); // a descriptor that has failed stays ready
    handlers_.broken();
}

} // namespace ibr
