// SPDX-License-Identifier: MIT
// Reads and writes one ACM connection without blocking, and limits what it may hold.
#include "acm_connection.hpp"

#include <sys/socket.h>

#include <utility>

namespace ibr {
namespace {

constexpr size_t max_pending = 1'024;
constexpr size_t bytes_per_turn = 32'768;

// An idle client keeps no buffer that is larger than one message.
void release_if_empty(Bytes& buffer)
{
    if (buffer.empty() && buffer.capacity() > sizeof(acm::Message))
        buffer = Bytes{};
}

} // namespace

AcmConnection::AcmConnection(EventLoop& loop, int socket, const AcmPeer& peer, AcmService& service,
                             AcmLoad& load, std::function<void(uint32_t)> wants_turn)
    : socket_(socket), peer_(peer), service_(service), load_(load), wants_turn_(wants_turn),
      watch_(loop, socket, std::move(wants_turn))
{
}

AcmConnection::~AcmConnection()
{
    for (const RequestId id : pending_)
        service_.cancel(id);
    load_.requests -= pending_.size();
    load_.bytes -= counted_bytes_;
}

bool AcmConnection::has_room() const
{
    return !failed_ && !write_blocked_ && pending_.size() < (load_.is_high() ? 1 : max_pending);
}

bool AcmConnection::may_read() const
{
    return !input_ended_ && has_room() &&
           (!stopping_ || (may_be_librdmacm_ && service_.is_strict()));
}

bool AcmConnection::has_whole_request() const
{
    return acm::request_length(input_).value_or(0) <= input_.size();
}

AcmConnection::State AcmConnection::serve(uint32_t events)
{
    busy_.set(true);
    write();
    input_.erase(input_.begin(), input_.begin() + static_cast<ptrdiff_t>(handle_requests(input_)));
    if ((events & EPOLLIN) != 0 && may_read())
        read();
    if (is_shared_)
        return State::shared;
    write();
    busy_.set(!is_idle());

    release_if_empty(input_);
    release_if_empty(output_);
    const size_t held = input_.capacity() + output_.capacity();
    load_.bytes += held - std::exchange(counted_bytes_, held);

    // A client that has only closed its own half still gets its answers.
    const bool is_done = input_ended_ && !is_waiting() && output_.empty() && !has_whole_request();
    if (failed_ || is_done || (events & (EPOLLHUP | EPOLLERR)) != 0)
        return State::over;
    update_watch();
    return State::open;
}

// Called only when input_ holds less than one request.
void AcmConnection::read()
{
    std::array<uint8_t, bytes_per_turn> buffer; // not zeroed; we read only what has been filled
    const size_t wanted = load_.is_high() ? sizeof(acm::Message) : buffer.size() - input_.size();
    std::copy(input_.begin(), input_.end(), buffer.begin());
    const ssize_t size = recv(socket_, buffer.data() + input_.size(), wanted, MSG_DONTWAIT);
    if (size < 0) {
        failed_ = errno != EAGAIN;
        return;
    }
    input_ended_ = size == 0;
    const ByteView stream(buffer.data(), input_.size() + static_cast<size_t>(size));
    const ByteView rest = stream.subspan(handle_requests(stream));
    input_.assign(rest.begin(), rest.end());
}

// librdmacm sends one request at a time. So an overlap shows that a forked child, which inherits
// the socket, is using it too.
bool AcmConnection::overlaps_librdmacm_request(ByteView message) const
{
    return may_be_librdmacm_ && (is_waiting() || !output_.empty()) &&
           peer_.is_librdmacm(read_wire<acm::Header>(message));
}

// Returns how many bytes it has used.
size_t AcmConnection::handle_requests(ByteView stream)
{
    size_t used = 0;
    while (used < stream.size() && has_room()) {
        const ByteView rest = stream.subspan(used);
        const auto length = acm::request_length(rest);
        if (!length) {
            // The requests before this one are still answered.
            input_ended_ = true;
            return stream.size();
        }
        if (*length > rest.size())
            break;
        if (overlaps_librdmacm_request(rest)) {
            is_shared_ = true;
            return stream.size();
        }
        may_be_librdmacm_ = peer_.is_librdmacm(read_wire<acm::Header>(rest));
        const auto later =
            service_.handle(rest.first(*length), peer_, output_, [this](RequestId id) {
                load_.requests -= pending_.erase(id);
                wants_turn_(0);
            });
        if (later) {
            pending_.insert(*later);
            ++load_.requests;
        }
        used += *length;
        if (output_.size() >= bytes_per_turn)
            write();
    }
    return used;
}

void AcmConnection::write()
{
    if (output_.empty())
        return;
    const ssize_t size = send(socket_, output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN)
        failed_ = true;
    output_.erase(output_.begin(), output_.begin() + std::max<ssize_t>(size, 0));
    write_blocked_ = !output_.empty();
}

void AcmConnection::update_watch()
{
    uint32_t events = 0;
    // Buffered requests need another turn, even if no more input comes. Waiting for EPOLLOUT brings
    // that turn.
    if (write_blocked_ || (has_room() && has_whole_request()))
        events = EPOLLOUT;
    else if (may_read())
        events = EPOLLIN;
    watch_.want(events);
}

void AcmConnection::begin_stop()
{
    stopping_ = true;
    update_watch();
}

} // namespace ibr
