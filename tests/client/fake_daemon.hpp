// SPDX-License-Identifier: MIT
// A scripted ACM server in a scratch runtime folder.
#pragma once

#include "acm_wire.hpp"

#include <atomic>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace fake {

using Bytes = std::vector<uint8_t>;
using ibr::acm::Message;

inline constexpr uint16_t own_lid = 5;
inline constexpr uint32_t own_ip = 0x0a00'0001;

class Folder {
public:
    Folder();
    Folder(const Folder&) = delete;
    ~Folder();

    [[nodiscard]] const char* path() const { return path_.c_str(); }
    std::string operator/(const std::string& name) const { return path_ + "/" + name; }

private:
    std::string path_;
};

// The fabric: whatever a destination's type, its last two bytes are its LID.
ibv_path_record path_to(uint16_t lid);
uint16_t lid_asked(const Message& request);

Bytes reply_to(const Message& request, ibr::acm::Status status, const Bytes& body = {});
Bytes right_reply(const Message& request);

struct Peer {
    int socket;

    void send(const Bytes& bytes) const;
    void hang_up() const;
};

using Script = std::function<void(const Peer&, const Message&)>;
void answer(const Peer& peer, const Message& request);
void ignore(const Peer& peer, const Message& request);
// Holds that many requests, and then answers them from the last to the first.
Script answer_in_reverse(size_t count);

struct Options {
    const char* socket = ibr::acm::socket_file; // or null for TCP and the port file
    bool ibacm = false;                         // hangs up unless a read is exactly one request
};

// Runs the script for each request but the client's probe, on one thread per connection.
class Daemon {
public:
    explicit Daemon(const Folder& folder, Script script = answer, Options options = {});
    Daemon(const Daemon&) = delete;
    ~Daemon();

    uint16_t port = 0;
    std::atomic<bool> frozen = false; // reads, and answers nothing
    std::atomic<int> connections = 0;
    std::atomic<int> closed = 0;
    std::atomic<int> requests = 0;
    std::atomic<int> probes = 0;

private:
    void accept_all();
    void serve(int socket);
    bool read_request(int socket, Message& request) const;

    Script script_;
    Options options_;
    std::string file_;
    int listener_ = -1;
    std::thread acceptor_;
    std::vector<int> sockets_;
    std::vector<std::thread> servers_;
};

} // namespace fake
