// SPDX-License-Identifier: MIT
#pragma once

#include "sa_codec.hpp"
#include "stock_client.hpp"

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

#include <algorithm>
#include <map>

namespace bench {

// What a node's kernel does with no daemon, or after a refusal: one query for each path, sent at
// once. It never sends a query twice, although a real kernel does if the SA is slow.
class KernelClient {
public:
    explicit KernelClient(const std::string& node)
    {
        check(setenv("IBLAB_NODE", node.c_str(), 1), "setenv");
        umad_port_t port{};
        check(umad_get_port(nullptr, 1, &port), "umad_get_port");
        sm_lid_ = static_cast<int>(port.sm_lid);
        umad_release_port(&port);
        fd_ = check(umad_open_port(nullptr, 1), "umad_open_port");
        agent_ = check(umad_register(fd_, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, nullptr),
                       "umad_register");
        buffer_.resize(umad_size() + ibr::sa::mad_size);
    }
    KernelClient(const KernelClient&) = delete;
    KernelClient& operator=(const KernelClient&) = delete;
    ~KernelClient() { umad_close_port(fd_); }

    [[nodiscard]] int fd() const { return fd_; }

    // The tag must differ from those of the queries that have yet to be answered.
    void ask(const Peer& peer, size_t tag)
    {
        const auto path = ibr::Path::from_wire(peer.path);
        const ibr::PathQuery query{
            {.dgid = path.dgid, .sgid = path.sgid, .reversible = true, .pkey = path.pkey}};
        const ibr::sa::Tid tid{static_cast<uint32_t>(tag)};
        const ibr::sa::Mad mad = ibr::sa::encode(ibr::sa::GetPath{query}, tid);
        std::ranges::fill(buffer_, 0);
        std::memcpy(umad_get_mad(buffer_.data()), mad.data(), mad.size());
        umad_set_addr(buffer_.data(), sm_lid_, 1, 0, static_cast<int>(UMAD_QKEY));
        check(umad_send(fd_, agent_, buffer_.data(), mad.size(), patience_seconds * 1000, 0),
              "umad_send");
        asked_[tid] = &peer;
    }

    // Returns the tag of the query that was answered.
    size_t check_answer()
    {
        int length = ibr::sa::mad_size;
        check(umad_recv(fd_, buffer_.data(), &length, -1), "umad_recv");
        const auto decoded = ibr::sa::decode(
            {static_cast<uint8_t*>(umad_get_mad(buffer_.data())), static_cast<size_t>(length)});
        const auto* reply = std::get_if<ibr::sa::Reply>(&decoded);
        const auto* paths = reply ? std::get_if<std::vector<ibr::Path>>(&reply->body) : nullptr;
        if (!paths)
            errx(1, "the SA gave no path");
        asked_.at(reply->tid)->check(paths->front().to_wire());
        return static_cast<size_t>(reply->tid);
    }

private:
    int fd_ = -1;
    int agent_ = -1;
    int sm_lid_ = 0;
    ibr::Bytes buffer_;
    std::map<ibr::sa::Tid, const Peer*> asked_;
};

} // namespace bench
