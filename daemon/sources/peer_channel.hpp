// SPDX-License-Identifier: MIT
// Sends and receives the datagrams of ibacm's multicast protocol.
#pragma once

#include "local_node.hpp"
#include "owned.hpp"
#include "peer_codec.hpp"
#include "verbs_device.hpp"

namespace ibr {

// One endpoint's UD queue pair, attached to the group of the multicast protocol.
class PeerChannel {
public:
    using Payload = std::array<uint8_t, peer::message_size>;

    struct Handlers {
        std::function<void(const PeerSender&, ByteView)> received;
        std::function<void()> broken; // must not destroy the channel at once
    };

    // Throws std::system_error.
    PeerChannel(EventLoop& loop, ibv_context* device, const PortInfo& port, const Path& group,
                Handlers handlers);
    PeerChannel(const PeerChannel&) = delete;
    PeerChannel& operator=(const PeerChannel&) = delete;
    ~PeerChannel();

    // Sends to one peer, or to the group if `to` is empty. If the send queue is full, the datagram
    // is dropped, because the protocol repeats its questions.
    void send(const std::optional<PeerSender>& to, const Payload& payload);
    [[nodiscard]] const Path& group() const { return group_; }

private:
    static constexpr uint32_t receive_depth = 1'024;
    static constexpr uint32_t send_depth = 256;

    struct Buffer {
        uint8_t grh[sizeof(ibv_grh)];
        Payload payload;
    };

    void create_queue_pair(uint16_t pkey_index);
    [[nodiscard]] ibv_sge segment(const void* start, size_t length) const;
    void post_receive(uint64_t slot);
    void on_completions();
    void complete(const ibv_wc& completion);

    uint8_t port_number_;
    Path group_;
    Handlers handlers_;
    // The receive buffers come first, and then the send buffers. A work request's ID is the index
    // of its buffer.
    std::vector<Buffer> buffers_;
    std::vector<uint64_t> free_send_slots_;

    // Keep this order, so that each object is destroyed before those that it refers to.
    Owned<ibv_pd, ibv_dealloc_pd> pd_;
    Owned<ibv_mr, ibv_dereg_mr> mr_;
    Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
    Owned<ibv_cq, ibv_destroy_cq> cq_;
    std::map<uint64_t, Owned<ibv_ah, ibv_destroy_ah>> sending_;
    Owned<ibv_qp, ibv_destroy_qp> qp_;
    Watch watch_;
};

} // namespace ibr
