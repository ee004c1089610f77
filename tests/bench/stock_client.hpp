// SPDX-License-Identifier: MIT
#pragma once

#include "acm_wire.hpp"
#include "peers.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <string>
#include <unistd.h>

namespace bench {

namespace acm = ibr::acm;

inline const in_addr own_ip{htonl(INADDR_LOOPBACK)};
inline constexpr int patience_seconds = 60;

inline int check(int result, const char* what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

// What librdmacm does on its socket: one send() and one blocking recv() for each lookup.
class StockClient {
public:
    // `where` is the path of a Unix socket, or a TCP port of 127.0.0.1.
    explicit StockClient(const std::string& where)
    {
        if (where.starts_with('/')) {
            sockaddr_un address{.sun_family = AF_UNIX};
            where.copy(address.sun_path, sizeof(address.sun_path) - 1);
            connect_to(reinterpret_cast<sockaddr&>(address), sizeof(address));
        } else {
            const auto port = static_cast<uint16_t>(std::stoul(where));
            sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = own_ip};
            connect_to(reinterpret_cast<sockaddr&>(address), sizeof(address));
        }
    }
    StockClient(const StockClient&) = delete;
    StockClient& operator=(const StockClient&) = delete;

    // With a reset, since a few rounds of connections in TIME_WAIT would use up the local ports.
    ~StockClient()
    {
        const linger reset{.l_onoff = 1, .l_linger = 0};
        setsockopt(fd_, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
        close(fd_);
    }

    [[nodiscard]] int fd() const { return fd_; }

    // Returns once the server has accepted us. A request for counters leaves a cold cache cold.
    void greet() const
    {
        const acm::Header request{.version = acm::version,
                                  .opcode = static_cast<uint8_t>(acm::Opcode::counters),
                                  .length = htons(sizeof(request))};
        Message<2> reply; // never read
        if (send(fd_, &request, sizeof(request), MSG_NOSIGNAL) != sizeof(request) ||
            recv(fd_, &reply, sizeof(reply), 0) <= 0)
            errx(1, "the server did not take a new client");
    }

    void ask(const Peer& peer)
    {
        asked_ = &peer;
        Message<2> request{
            .header = {.version = acm::version,
                       .opcode = static_cast<uint8_t>(acm::Opcode::resolve),
                       .length = sizeof(request),
                       .tid = ++tid_},
            .records = {{.flags = acm::flag_source, .type = acm::RecordType::ipv4},
                        {.flags = acm::flag_destination, .type = acm::RecordType::ipv4}}};
        std::memcpy(request.records[0].address, &own_ip, sizeof(own_ip));
        std::memcpy(request.records[1].address, &peer.ip, sizeof(peer.ip));
        if (send(fd_, &request, sizeof(request), MSG_NOSIGNAL) != sizeof(request))
            err(1, "%s: send", peer.text);
    }

    [[nodiscard]] const Peer& asked() const { return *asked_; }

    // False if the server has refused, and may.
    bool check_answer(bool may_refuse = false) const
    {
        Message<2> reply; // recv fills what is read
        const int size = check(static_cast<int>(recv(fd_, &reply, sizeof(reply), 0)), "recv");
        if (may_refuse && size > 0 && reply.header.status != acm::Status::success)
            return false;
        if (size != sizeof(Message<1>) || reply.header.tid != tid_ ||
            reply.header.status != acm::Status::success)
            errx(1, "%s: a reply of %d bytes with status %d", asked_->text, size,
                 size == 0 ? -1 : static_cast<int>(reply.header.status));
        asked_->check(reply.records[0].path);
        return true;
    }

private:
    template <size_t count>
    struct Message {
        acm::Header header;
        acm::Record records[count];
    };

    void connect_to(const sockaddr& address, socklen_t size)
    {
        fd_ = check(socket(address.sa_family, SOCK_STREAM, 0), "socket");
        const timeval limit{.tv_sec = patience_seconds};
        check(setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)), "setsockopt");
        check(connect(fd_, &address, size), "connect");
    }

    int fd_ = -1;
    uint64_t tid_ = 0;
    const Peer* asked_ = nullptr;
};

} // namespace bench
