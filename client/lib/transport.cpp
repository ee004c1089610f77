// SPDX-License-Identifier: MIT
// The transport's state machine: connecting, sending, receiving and timeouts, in that order.
#include "transport.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace ibr::client {
namespace {

// poll() cannot tell when a Unix socket's full backlog has room again, so we try this often.
constexpr std::chrono::milliseconds backlog_retry_interval{2};

// One broken connection may be a mere restart. After the second, a pipeline falls back to one
// request at a time, and a single request fails.
constexpr int max_breaks = 2;

Time first_deadline(const TransactionList& list)
{
    return list.empty() ? never : list.first()->deadline;
}

int milliseconds_until(Time time)
{
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(time - now()).count();
    return static_cast<int>(std::clamp<decltype(+left)>(left, 0, INT_MAX));
}

} // namespace

// The clock keeps a parent's transaction IDs apart from its child's, even where a PID namespace
// gives both the same PID.
Transport::Transport(TransportContext& context, std::span<Slot> slots, std::span<uint8_t> output,
                     std::span<uint8_t> input)
    : context_(context), slots_(slots), output_(output), input_(input),
      tid_base_(static_cast<uint64_t>(now().count()) << 14)
{
}

// Only a connection with no reply outstanding is safe for the next user.
Transport::~Transport()
{
    if (session_.state == State::connected && session_.in_flight == 0 &&
        session_.output_size == 0 && session_.input_start == session_.input_end)
        context_.pool.give(connection_);
}

void Transport::submit(Transaction& transaction)
{
    // Earlier breaks say nothing about a daemon that has since been idle.
    if (unsent_.empty() && sent_.empty())
        failed_connections_ = broken_pipelines_ = 0;
    transaction.needs_source = is_sa_query_without_source(transaction.request);
    transaction.activity_at_submit = activity_;
    unsent_.insert_from_back(transaction);
}

// The slot of a sent request stays in use, so that its reply is recognised and ignored.
void Transport::cancel(Transaction& transaction)
{
    if (transaction.list == &sent_)
        slots_[transaction.slot].transaction = nullptr;
    TransactionList::remove(transaction);
}

void Transport::finish(Transaction& transaction, int error)
{
    cancel(transaction);
    fail(transaction.result, error);
    finished_.append(transaction);
}

void Transport::fail_all(int error)
{
    disconnect();
    while (Transaction* transaction = unsent_.first()) {
        transaction->daemon_unreachable = true;
        finish(*transaction, error);
    }
}

// Replies are read before deadlines are checked, because it may be this process that was late.
void Transport::process()
{
    const Time time = now();
    verify_descriptor();
    receive();
    expire(time);
    transmit();
}

pollfd Transport::poll_target() const
{
    pollfd target{.fd = connection_.descriptor(), .events = POLLIN};
    // We never wait for writing alone: the daemon may not read until we have read its replies.
    if (session_.state == State::connecting || session_.output_size > 0)
        target.events |= POLLOUT;
    return target;
}

Time Transport::wake_time() const
{
    const bool will_retry = session_.state == State::backlog_full && !unsent_.empty();
    return std::min(
        {first_deadline(unsent_), first_deadline(sent_), will_retry ? session_.retry_time : never});
}

// This takes the steps of process() in another order, so that a round trip needs only one read.
// It also sends nothing once a transaction has finished. The caller may stop at that one, and ibacm
// can die of SIGPIPE if a client leaves before its reply.
Transaction& Transport::wait_for_next(Time max_silence)
{
    Time silence_deadline = never;
    uint64_t activity_seen = activity_;
    while (finished_.empty()) {
        verify_descriptor();
        transmit();
        if (!finished_.empty())
            break;
        if (max_silence != never && (silence_deadline == never || activity_ != activity_seen)) {
            silence_deadline = now() + max_silence;
            activity_seen = activity_;
        }
        pollfd target = poll_target();
        if (poll(&target, 1, milliseconds_until(std::min(wake_time(), silence_deadline))) < 0 &&
            errno != EINTR)
            fail_all(errno);

        const Time time = now();
        verify_descriptor();
        receive();
        expire(time);
        if (activity_ == activity_seen && time >= silence_deadline) {
            if (sent_.empty())
                fail_all(ETIMEDOUT);
            while (!sent_.empty())
                finish(*sent_.first(), ETIMEDOUT);
            disconnect();
        }
    }
    return *take_finished();
}

void Transport::connect()
{
    switch (session_.state) {
    case State::disconnected:
        // If one pooled connection has outlived its daemon, the others have too.
        session_.from_pool = std::exchange(may_use_pool_, false) && context_.pool.take(connection_);
        handle_connect_result(
            session_.from_pool ? 0 : context_.address.connect(connection_, session_.search));
        break;
    case State::backlog_full:
        if (now() >= session_.retry_time)
            handle_connect_result(context_.address.connect(connection_, session_.search));
        break;
    case State::connecting:
        handle_connect_result(context_.address.continue_connect(connection_, session_.search));
        break;
    case State::connected:
        break;
    }
}

void Transport::handle_connect_result(int error)
{
    if (error == 0) {
        session_.state = State::connected;
    } else if (error == EINPROGRESS) {
        session_.state = State::connecting;
    } else if (error == EAGAIN) {
        session_.state = State::backlog_full;
        session_.retry_time = now() + backlog_retry_interval;
    } else {
        fail_all(error);
    }
}

// The application may have forked or taken the descriptor whenever we were not running.
void Transport::verify_descriptor()
{
    if (connection_.descriptor() >= 0 && !connection_.usable())
        handle_broken_connection(ECONNRESET);
}

// Decides whether the requests on a broken connection are sent again, or fail.
void Transport::handle_broken_connection(int error)
{
    if (window() > 1 && !sent_.empty()) {
        ++broken_pipelines_; // there is no telling which request is to blame
    } else if (session_.from_pool || session_.replies > 0) {
        // The connection used to work. It has outlived its daemon, or collected a stray reply.
    } else if (error == EPROTO || ++failed_connections_ >= max_breaks) {
        failed_connections_ = 0;
        if (sent_.empty())
            fail_all(error);
        else
            finish(*sent_.first(), error);
    }
    disconnect();
}

// The requests that were sent go out again on the next connection. Asking twice does no harm.
void Transport::disconnect()
{
    while (Transaction* transaction = sent_.last())
        unsent_.insert_from_front(*transaction);
    std::ranges::fill(slots_, Slot{});
    connection_.close();
    session_ = {};
    ++activity_;
}

// ibacm hangs up unless each read holds exactly one request, so only ibresolved gets a pipeline.
size_t Transport::window() const
{
    return session_.peer == Peer::ibresolved && broken_pipelines_ < max_breaks ? slots_.size() : 1;
}

void Transport::transmit()
{
    for (;;) {
        if (!unsent_.empty() || session_.state == State::connecting)
            connect();
        if (session_.state != State::connected)
            return;
        fill_output();
        if (session_.output_size == 0)
            return;
        size_t sent = 0;
        if (const int error = connection_.send(output_.first(session_.output_size), sent)) {
            handle_broken_connection(error);
            continue;
        }
        session_.output_size -= sent;
        if (session_.output_size > 0) {
            std::memmove(output_.data(), output_.data() + sent, session_.output_size);
            return;
        }
    }
}

void Transport::fill_output()
{
    while (!unsent_.empty() && session_.in_flight < window() &&
           output_.size() - session_.output_size >= sizeof(Request)) {
        Transaction& transaction = *unsent_.first();
        if (transaction.request.bytes().empty()) {
            finish(transaction, 0);
        } else if (session_.peer == Peer::unknown &&
                   (slots_.size() > 1 || transaction.needs_source)) {
            session_.peer = Peer::being_probed;
            write_request(probe_request(), nullptr);
        } else if (session_.peer == Peer::ibacm && transaction.needs_source) {
            // ibacm passes the record to the SA as it is, and without a source it gets a path from
            // any port of the subnet. So we first do an ordinary lookup, which names our port.
            Request ordinary = transaction.request;
            ordinary.records[0].flags = 0;
            write_request(ordinary, &transaction);
        } else {
            write_request(transaction.request, &transaction);
        }
    }
}

// The low bits of a transaction ID are the index of its slot.
void Transport::write_request(Request request, Transaction* transaction)
{
    while (slots_[next_slot_].in_use)
        next_slot_ = (next_slot_ + 1) % slots_.size();
    request.header.tid = (tid_base_ + ++context_.requests_sent) * max_in_flight + next_slot_;
    slots_[next_slot_] = {request.header.tid, transaction, acm::Opcode{request.header.opcode},
                          true};
    ++session_.in_flight;
    if (transaction) {
        transaction->slot = next_slot_;
        sent_.insert_from_back(*transaction);
    }
    const Bytes bytes = request.bytes();
    std::memcpy(output_.data() + session_.output_size, bytes.data(), bytes.size());
    session_.output_size += bytes.size();
}

// The loop ends, because the daemon owes at most max_in_flight replies and any other is an error.
void Transport::receive()
{
    if (session_.state != State::connected)
        return;
    do {
        session_.input_end -= session_.input_start;
        std::memmove(input_.data(), input_.data() + std::exchange(session_.input_start, 0),
                     session_.input_end);
        int error = connection_.receive(input_.subspan(session_.input_end), session_.input_end);
        if (error == 0)
            error = handle_input();
        if (error != 0)
            handle_broken_connection(error);
    } while (session_.input_end == input_.size() && session_.in_flight > 0);
}

// Handles every whole reply in the input buffer. Returns EPROTO for one that we did not ask for.
int Transport::handle_input()
{
    for (;;) {
        const Bytes input = input_.first(session_.input_end).subspan(session_.input_start);
        uint64_t tid = 0;
        if (!peek_tid(input, tid))
            return 0;
        const size_t index = tid % max_in_flight;
        if (index >= slots_.size() || !slots_[index].in_use || slots_[index].tid != tid)
            return EPROTO;
        const acm::Opcode opcode = slots_[index].opcode;
        const size_t limit = opcode == acm::Opcode::endpoint ? input_.size() : sizeof(acm::Message);
        Bytes reply;
        if (const int error = frame_reply(input, opcode, limit, reply))
            return error == EAGAIN ? 0 : error;

        Transaction* transaction = std::exchange(slots_[index], {}).transaction;
        session_.input_start += reply.size();
        --session_.in_flight;
        ++activity_;
        if (session_.peer == Peer::being_probed) {
            session_.peer = is_ibresolved(reply) ? Peer::ibresolved : Peer::ibacm;
            continue;
        }
        failed_connections_ = 0;
        // A queue that is never idle must not lose its pipeline for good after two restarts.
        if (++session_.replies == max_in_flight)
            broken_pipelines_ = 0;
        if (transaction)
            handle_reply(*transaction, reply);
    }
}

void Transport::handle_reply(Transaction& transaction, Bytes reply)
{
    if (acm::Opcode{transaction.request.header.opcode} != acm::Opcode::resolve) {
        transaction.result.error = 0;
        transaction.reply = reply;
    } else if (parse_path(reply, transaction.request, transaction.result) == 0 &&
               session_.peer == Peer::ibacm && transaction.needs_source) {
        // This answered the ordinary lookup. The real request can now name its source.
        transaction.request.records[0].path.sgid = transaction.result.route.path.sgid;
        transaction.needs_source = false;
        unsent_.insert_from_front(transaction);
        return;
    }
    finished_.append(transaction);
}

// A timeout drops the connection if the daemon was silent for the transaction's whole life, or if
// nothing of value remains on it. Otherwise one slow lookup would make all the others start again.
void Transport::expire(Time time)
{
    bool was_silent = false;
    bool any_expired = false;
    bool sent_expired = false;
    for (const TransactionList* list : {&sent_, &unsent_}) {
        while (first_deadline(*list) <= time) {
            was_silent |= list->first()->activity_at_submit == activity_;
            sent_expired |= list == &sent_;
            any_expired = true;
            finish(*list->first(), ETIMEDOUT);
        }
    }
    if (was_silent || (sent_.empty() && (sent_expired || (any_expired && unsent_.empty()))))
        disconnect();
}

} // namespace ibr::client
