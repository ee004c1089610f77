// SPDX-License-Identifier: MIT
// Sends and receives the datagrams of ibacm's multicast protocol.
#pragma once

#include "local_node.hpp"
#include "owned.hpp"
#include "peer_codec.hpp"
#include "verbs_device.hpp"

namespace ibr {

// One endpoint's UD queue pair, attached to the group of the multicast protocol. The constructor
// and the destructor wait for the adapter's firmware. The other functions never block.
class PeerQueuePair {
public:
    using Payload = std::array<uint8_t, peer::message_size>;
    using Receiver = std::function<void(const PeerSender&, ByteView)>;

    static constexpr uint32_t send_depth = 256;

    // Throws std::system_error.
    PeerQueuePair(node::Verbs device, const PortInfo& port, const Path& group);
    PeerQueuePair(const PeerQueuePair&) = delete;
    PeerQueuePair& operator=(const PeerQueuePair&) = delete;
    ~PeerQueuePair();

    // Sends to one peer, or to the group if `to` is empty. If the send queue is full, the datagram
    // is dropped, because the protocol repeats its questions.
    void send(const std::optional<PeerSender>& to, const Payload& payload);
    // Passes on the datagrams that have arrived. Call it when fd() is readable.
    void receive(const Receiver& receiver);

    [[nodiscard]] int fd() const { return channel_->fd; }
    // A broken queue pair stays broken, and must be replaced.
    [[nodiscard]] bool is_broken() const { return is_broken_; }

private:
    static constexpr uint32_t receive_depth = 1'024;

    struct Buffer {
        uint8_t grh[sizeof(ibv_grh)];
        Payload payload;
    };

    void create_queue_pair(uint16_t pkey_index);
    [[nodiscard]] ibv_sge segment(const void* start, size_t length) const;
    void post_receive(uint64_t slot);
    void complete(const ibv_wc& completion, const Receiver& receiver);

    uint8_t port_number_;
    Path group_;
    bool is_broken_ = false;
    // The receive buffers come first, and then the send buffers. A work request's ID is the index
    // of its buffer.
    std::vector<Buffer> buffers_;
    std::vector<uint64_t> free_send_slots_;

    // Keep this order, so that each object is destroyed before those that it refers to.
    node::Verbs device_;
    Owned<ibv_pd, ibv_dealloc_pd> pd_;
    Owned<ibv_mr, ibv_dereg_mr> mr_;
    Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
    Owned<ibv_cq, ibv_destroy_cq> cq_;
    std::map<uint64_t, Owned<ibv_ah, ibv_destroy_ah>> sending_;
    Owned<ibv_qp, ibv_destroy_qp> qp_;
};

} // namespace ibr
