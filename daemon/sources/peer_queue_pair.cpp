// SPDX-License-Identifier: MIT
// Sets up the UD queue pair for a multicast group, and handles its completions.
#include "peer_queue_pair.hpp"

namespace ibr {
namespace {

constexpr uint32_t multicast_queue_pair = 0xffffff;

template <typename Object>
Object* non_null(Object* object, const char* call)
{
    if (!object)
        throw_errno(call);
    return object;
}

void check_status(int error, const char* call)
{
    if (error != 0)
        throw_errno(call, error);
}

ibv_gid verbs_gid(const Gid& gid)
{
    ibv_gid result{};
    gid.store(&result);
    return result;
}

uint16_t pkey_index(const PortInfo& port, Pkey partition)
{
    const auto pkey = port.find_pkey({static_cast<uint16_t>(partition.value | Pkey::full_member)});
    if (!pkey)
        throw_errno("the port is not in the group's partition", ENOENT);
    return static_cast<uint16_t>(std::find(port.pkeys.begin(), port.pkeys.end(), *pkey) -
                                 port.pkeys.begin());
}

} // namespace

PeerQueuePair::PeerQueuePair(node::Verbs device, const PortInfo& port, const Path& group)
    : port_number_(port.number), group_(group), buffers_(receive_depth + send_depth),
      device_(std::move(device)), pd_(non_null(ibv_alloc_pd(device_.get()), "ibv_alloc_pd")),
      mr_(non_null(ibv_reg_mr(pd_.get(), buffers_.data(), buffers_.size() * sizeof(Buffer),
                              unsigned{IBV_ACCESS_LOCAL_WRITE}),
                   "ibv_reg_mr")),
      channel_(non_null(ibv_create_comp_channel(device_.get()), "ibv_create_comp_channel")),
      cq_(non_null(
          ibv_create_cq(device_.get(), receive_depth + send_depth, nullptr, channel_.get(), 0),
          "ibv_create_cq"))
{
    set_nonblocking(channel_->fd);
    check_status(ibv_req_notify_cq(cq_.get(), 0), "ibv_req_notify_cq");
    create_queue_pair(pkey_index(port, group.pkey));
    for (uint64_t slot = 0; slot < buffers_.size(); ++slot) {
        if (slot < receive_depth)
            post_receive(slot);
        else
            free_send_slots_.push_back(slot);
    }
    const ibv_gid mgid = verbs_gid(group_.dgid);
    check_status(ibv_attach_mcast(qp_.get(), &mgid, raw(group_.dlid)), "ibv_attach_mcast");
}

PeerQueuePair::~PeerQueuePair()
{
    const ibv_gid mgid = verbs_gid(group_.dgid);
    ibv_detach_mcast(qp_.get(), &mgid, raw(group_.dlid));
}

void PeerQueuePair::create_queue_pair(uint16_t pkey_index)
{
    ibv_qp_init_attr init{
        .send_cq = cq_.get(),
        .recv_cq = cq_.get(),
        .cap = {.max_send_wr = send_depth,
                .max_recv_wr = receive_depth,
                .max_send_sge = 1,
                .max_recv_sge = 1},
        .qp_type = IBV_QPT_UD,
        .sq_sig_all = 1,
    };
    qp_.reset(non_null(ibv_create_qp(pd_.get(), &init), "ibv_create_qp"));

    ibv_qp_attr state{.qkey = peer::qkey, .pkey_index = pkey_index, .port_num = port_number_};
    const auto move_to = [&](ibv_qp_state next, int mask, const char* what) {
        state.qp_state = next;
        check_status(ibv_modify_qp(qp_.get(), &state, IBV_QP_STATE | mask), what);
    };
    move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
            "setting the protocol's Q_Key, which needs CAP_NET_RAW");
    move_to(IBV_QPS_RTR, 0, "ibv_modify_qp");
    move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN, "ibv_modify_qp");
}

ibv_sge PeerQueuePair::segment(const void* start, size_t length) const
{
    return {reinterpret_cast<uintptr_t>(start), static_cast<uint32_t>(length), mr_->lkey};
}

void PeerQueuePair::post_receive(uint64_t slot)
{
    ibv_sge whole = segment(&buffers_.at(slot), sizeof(Buffer));
    ibv_recv_wr request{.wr_id = slot, .sg_list = &whole, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    if (ibv_post_recv(qp_.get(), &request, &refused) != 0)
        is_broken_ = true;
}

void PeerQueuePair::send(const std::optional<PeerSender>& to, const Payload& payload)
{
    if (free_send_slots_.empty())
        return;
    // An answer to one peer also uses the group's parameters. It has a GRH, because the peer learns
    // our GID from that.
    ibv_ah_attr route{
        .grh = {.dgid = verbs_gid(to ? to->gid : group_.dgid),
                .flow_label = group_.flow_label,
                .hop_limit = group_.hop_limit,
                .traffic_class = group_.traffic_class},
        .dlid = raw(to ? to->lid : group_.dlid),
        .sl = group_.sl,
        .static_rate = code_of(group_.rate),
        .is_global = 1,
        .port_num = port_number_,
    };
    Owned<ibv_ah, ibv_destroy_ah> handle(ibv_create_ah(pd_.get(), &route));
    if (!handle)
        return;

    const uint64_t slot = free_send_slots_.back();
    buffers_.at(slot).payload = payload;
    ibv_sge whole = segment(&buffers_.at(slot).payload, payload.size());
    ibv_send_wr request{.wr_id = slot, .sg_list = &whole, .num_sge = 1, .opcode = IBV_WR_SEND};
    request.wr.ud = {handle.get(), to ? to->queue_pair : multicast_queue_pair, peer::qkey};
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(qp_.get(), &request, &refused) != 0) {
        is_broken_ = true;
        return;
    }
    free_send_slots_.pop_back();
    sending_.emplace(slot, std::move(handle));
}

void PeerQueuePair::receive(const Receiver& receiver)
{
    ibv_cq* cq = nullptr;
    void* user_data = nullptr;
    if (ibv_get_cq_event(channel_.get(), &cq, &user_data) == 0) {
        ibv_ack_cq_events(cq, 1);
    } else if (errno != EAGAIN) {
        is_broken_ = true;
        return;
    }

    // The queue is armed before it is polled, so a completion that this pass misses raises a new
    // event. That lets us limit the pass, so that a flood of datagrams cannot hold the loop.
    ibv_req_notify_cq(cq_.get(), 0);
    std::array<ibv_wc, 32> batch{};
    for (size_t taken = 0; taken < buffers_.size(); taken += batch.size()) {
        const int count = ibv_poll_cq(cq_.get(), batch.size(), batch.data());
        if (count < 0)
            is_broken_ = true;
        if (count <= 0)
            return;
        for (const ibv_wc& completion : std::span(batch).first(static_cast<size_t>(count)))
            complete(completion, receiver);
    }
}

void PeerQueuePair::complete(const ibv_wc& completion, const Receiver& receiver)
{
    // Any error halts the queue pair. A peer can cause one by sending more than a buffer holds.
    if (completion.status != IBV_WC_SUCCESS) {
        is_broken_ = true;
        return;
    }
    const uint64_t slot = completion.wr_id;
    if (slot >= receive_depth) {
        sending_.erase(slot);
        free_send_slots_.push_back(slot);
        return;
    }
    const Buffer& buffer = buffers_.at(slot);
    if ((completion.wc_flags & IBV_WC_GRH) != 0 && completion.byte_len == sizeof(Buffer))
        receiver({Gid::load(buffer.grh + offsetof(ibv_grh, sgid)), Lid{completion.slid},
                  completion.src_qp},
                 buffer.payload);
    post_receive(slot);
}

} // namespace ibr
