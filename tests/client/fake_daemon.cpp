// SPDX-License-Identifier: MIT
// The scripted server's sockets, and the replies of its made-up fabric.
#include "fake_daemon.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <system_error>
#include <unistd.h>

namespace fake {
namespace {

using namespace ibr::acm;

void require(bool succeeded, const char* what)
{
    if (!succeeded)
        throw std::system_error(errno, std::generic_category(), what);
}

bool is_resolve(const Header& header)
{
    return header.opcode == static_cast<uint8_t>(Opcode::resolve);
}

size_t length_of(const Header& header)
{
    return is_resolve(header) ? header.length : be16toh(header.length);
}

// Unused records are zero.
const Record* find(const Message& request, uint32_t flag)
{
    for (const Record& record : request.records)
        if ((record.flags & flag) != 0)
            return &record;
    return nullptr;
}

template <typename Value>
void append(Bytes& bytes, const Value& value)
{
    bytes.resize(bytes.size() + sizeof(value));
    std::memcpy(bytes.data() + bytes.size() - sizeof(value), &value, sizeof(value));
}

ibv_gid gid_of(uint16_t lid)
{
    return {.global = {htobe64(0xfe80ULL << 48), htobe64(0x10'0000 + lid)}};
}

} // namespace

Folder::Folder() : path_("/tmp/ibresolve-XXXXXX") // short enough for a socket's name
{
    require(mkdtemp(path_.data()), "mkdtemp");
    std::filesystem::create_directory(*this / private_dir);
}

Folder::~Folder()
{
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

ibv_path_record path_to(uint16_t lid)
{
    return {.dgid = gid_of(lid),
            .sgid = gid_of(own_lid),
            .dlid = htobe16(lid),
            .slid = htobe16(own_lid),
            .reversible_numpath = 0x80,
            .pkey = 0xffff,
            .mtu = 0x84,
            .rate = 0x83,
            .packetlifetime = 0x92};
}

uint16_t lid_asked(const Message& request)
{
    const auto ending = [](const uint8_t* bytes, size_t size) {
        return static_cast<uint16_t>(bytes[size - 2] << 8 | bytes[size - 1]);
    };
    const Record* end = find(request, flag_destination);
    if (!end) {
        const ibv_path_record& path = request.records[0].path;
        return path.dlid != 0 ? be16toh(path.dlid) : ending(path.dgid.raw, 16);
    }
    if (end->type == RecordType::name)
        return ending(end->address, std::strlen(reinterpret_cast<const char*>(end->address)));
    return ending(end->address, end->type == RecordType::ipv4 ? 4 : 16);
}

Bytes reply_to(const Message& request, Status status, const Bytes& body)
{
    Header header = request.header;
    const auto length = static_cast<uint16_t>(sizeof(header) + body.size());
    header.status = status;
    header.length = is_resolve(header) ? length : htobe16(length);
    Bytes reply;
    append(reply, header);
    reply.insert(reply.end(), body.begin(), body.end());
    return reply;
}

Bytes right_reply(const Message& request)
{
    Bytes body;
    const bool from_sa = (request.records[0].flags & flag_query_sa) != 0;
    append(body, Record{.flags = from_sa ? flag_query_sa : 0x2b,
                        .type = RecordType::path,
                        .path = path_to(lid_asked(request))});
    const Record* destination = find(request, flag_destination);
    if (destination && !find(request, flag_source)) {
        Record source{.flags = flag_source, .type = RecordType::ipv4, .address = {10, 0, 0, 1}};
        if (destination->type == RecordType::ipv6)
            source = {.flags = flag_source, .type = RecordType::ipv6, .address = {0xfd, 1}};
        append(body, source);
    }
    return reply_to(request, Status::success, body);
}

void Peer::send(const Bytes& bytes) const
{
    ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void Peer::hang_up() const
{
    shutdown(socket, SHUT_RDWR);
}

void answer(const Peer& peer, const Message& request)
{
    peer.send(right_reply(request));
}

Script answer_in_reverse(size_t count)
{
    return
        [count, held = std::vector<Message>{}](const Peer& peer, const Message& request) mutable {
            held.push_back(request);
            if (held.size() == count)
                for (; !held.empty(); held.pop_back())
                    answer(peer, held.back());
        };
}

void ignore(const Peer& /*peer*/, const Message& /*request*/) {}

Daemon::Daemon(const Folder& folder, Script script, Options options)
    : script_(std::move(script)), options_(options),
      file_(folder / (options.socket ? options.socket : port_file)),
      listener_(socket(options.socket ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
{
    if (options.socket) {
        sockaddr_un address{.sun_family = AF_UNIX};
        file_.copy(address.sun_path, sizeof(address.sun_path) - 1);
        require(bind(listener_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0,
                "bind");
    } else {
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
        socklen_t size = sizeof(address);
        auto* any = reinterpret_cast<sockaddr*>(&address);
        require(bind(listener_, any, size) == 0 && getsockname(listener_, any, &size) == 0, "bind");
        port = be16toh(address.sin_port);
        std::ofstream{file_} << port << '\n';
    }
    require(listen(listener_, SOMAXCONN) == 0, "listen");
    acceptor_ = std::thread{[this] { accept_all(); }};
}

Daemon::~Daemon()
{
    unlink(file_.c_str());
    shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    for (size_t i = 0; i < sockets_.size(); ++i) {
        shutdown(sockets_[i], SHUT_RDWR);
        servers_[i].join();
        close(sockets_[i]);
    }
    close(listener_);
}

void Daemon::accept_all()
{
    for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
        ++connections;
        sockets_.push_back(socket);
        servers_.emplace_back([this, socket] { serve(socket); });
    }
}

bool Daemon::read_request(int socket, Message& request) const
{
    request = {};
    if (options_.ibacm) {
        const ssize_t size = recv(socket, &request, sizeof(request), 0);
        return size > 0 && static_cast<size_t>(size) == length_of(request.header);
    }
    if (recv(socket, &request.header, sizeof(Header), MSG_WAITALL) != sizeof(Header))
        return false;
    const size_t rest = length_of(request.header) - sizeof(Header);
    return rest == 0 || (rest <= sizeof(request.records) &&
                         recv(socket, request.records, rest, MSG_WAITALL) > 0);
}

void Daemon::serve(int socket)
{
    const Peer peer{socket};
    for (Message request{}; read_request(socket, request);) {
        const bool probe = request.header.opcode == 2 && request.header.data[2] == 0x3f;
        ++(probe ? probes : requests);
        if (frozen)
            continue;
        if (probe) {
            request.header.data[2] = options_.ibacm ? 0 : 0x49;
            peer.send(reply_to(request, Status::success));
        } else {
            script_(peer, request);
        }
    }
    peer.hang_up();
    ++closed;
}

} // namespace fake
