// SPDX-License-Identifier: MIT
#include "batch.hpp"

#include <cerrno>
#include <cstring>
#include <poll.h>

namespace ibr::client {
namespace {

constexpr int unfinished = EINPROGRESS; // in a result's error
constexpr size_t window = 1024;         // what ibresolved takes from one connection
constexpr int max_broken_pipelines = 2; // one break may be a mere restart

struct Buffer {
    uint8_t bytes[8192];
    size_t size = 0;

    [[nodiscard]] Bytes filled() const { return {bytes, size}; }
    std::span<uint8_t> room() { return {bytes + size, sizeof(bytes) - size}; }

    void consume(size_t count)
    {
        size -= count;
        std::memmove(bytes, bytes + count, size);
    }
};

// One connection's worth of requests. A request's transaction ID is `first_tid` plus its index.
struct Pipeline {
    Connection connection;
    uint64_t first_tid = 0;
    size_t next = 0; // the unfinished requests before this one are in flight
    size_t in_flight = 0;
    Buffer output;
    Buffer input;
};

class Batch {
public:
    Batch(Client& client, std::span<const ibresolve_request> requests,
          std::span<ibresolve_result> results, ibresolve_progress_fn progress, void* context)
        : client_(client), requests_(requests), results_(results), progress_(progress),
          context_(context), left_(requests.size())
    {
    }

    void run()
    {
        for (ibresolve_result& result : results_)
            fail(result, unfinished);
        answer_locally();
        // Each round starts with a probe, which tells a slow lookup from a hung daemon.
        int error = 0;
        for (int broken = 0; active() && error == 0;) {
            bool ibresolved = false;
            error = client_.probe(ibresolved, client_.deadline());
            // ibacm hangs up unless each read holds exactly one request.
            if (ibresolved && broken < max_broken_pipelines)
                broken += ask_side_by_side() ? 0 : 1;
            else if (error == 0)
                ask_in_turn();
        }
        fail_before(results_.size(), error);
    }

private:
    [[nodiscard]] bool active() const { return left_ > 0 && !cancelled_; }
    [[nodiscard]] bool is_unfinished(size_t index) const
    {
        return results_[index].error == unfinished;
    }

    // Valid until the next call; answer_locally() has weeded out the bad requests.
    Question question(size_t index)
    {
        Question question;
        to_question(requests_[index], hint_, question);
        return question;
    }

    void finished(size_t index)
    {
        --left_;
        if (progress_ && !cancelled_)
            cancelled_ = progress_(context_, index) != 0;
    }

    void fail_before(size_t end, int error)
    {
        for (size_t i = 0; i < end; ++i) {
            if (is_unfinished(i)) {
                fail(results_[i], cancelled_ ? ECANCELED : error);
                finished(i);
            }
        }
    }

    void answer_locally()
    {
        for (size_t i = 0; i < requests_.size() && active(); ++i) {
            Question question;
            if (const int error = to_question(requests_[i], hint_, question))
                fail(results_[i], error);
            else if (!client_.look_up(question, results_[i]))
                continue;
            finished(i);
        }
    }

    // Stops at the first request that gets no reply.
    void ask_in_turn()
    {
        for (size_t i = 0; i < requests_.size() && active(); ++i) {
            if (!is_unfinished(i))
                continue;
            client_.ask(question(i), results_[i], client_.deadline());
            const bool replied = results_[i].acm_status != no_status;
            finished(i);
            if (!replied)
                return;
        }
    }

    // False if the connection broke; its requests are then still unfinished.
    bool ask_side_by_side()
    {
        Pipeline line;
        line.first_tid = client_.reserve_tids(requests_.size());
        Time deadline = client_.deadline();
        if (client_.borrow(line.connection, deadline) != 0)
            return false;
        while (active()) {
            const size_t left_before = left_;
            int error = exchange(line, deadline);
            if (left_ < left_before)
                deadline = client_.deadline();
            else if (error == 0 && now() >= deadline)
                error = ETIMEDOUT;
            if (error == ETIMEDOUT)
                fail_before(line.next, error);
            if (error != 0)
                return error == ETIMEDOUT;
        }
        if (line.in_flight == 0 && line.input.size == 0 && line.output.size == 0)
            client_.give_back(line.connection);
        return true;
    }

    // Never waits for one direction alone: the daemon may not read until we do.
    int exchange(Pipeline& line, Time deadline)
    {
        queue_requests(line);
        const bool sending = line.output.size > 0;
        if (const int error = line.connection.wait(sending ? POLLIN | POLLOUT : POLLIN, deadline))
            return error;
        if (sending) {
            size_t sent = 0;
            if (const int error = line.connection.send(line.output.filled(), sent))
                return error;
            line.output.consume(sent);
        }
        if (const int error = line.connection.receive(line.input.room(), line.input.size))
            return error;
        return take_replies(line);
    }

    void queue_requests(Pipeline& line)
    {
        for (; line.next < requests_.size() && line.in_flight < window &&
               line.output.room().size() >= sizeof(Request);
             ++line.next) {
            if (!is_unfinished(line.next))
                continue;
            Request request = resolve_request(question(line.next));
            request.header.tid = line.first_tid + line.next;
            const Bytes bytes = request.bytes();
            std::memcpy(line.output.room().data(), bytes.data(), bytes.size());
            line.output.size += bytes.size();
            ++line.in_flight;
        }
    }

    int take_replies(Pipeline& line)
    {
        size_t taken = 0;
        while (active()) {
            Bytes reply;
            uint64_t tid = 0;
            const int error = frame_reply(line.input.filled().subspan(taken), acm::Opcode::resolve,
                                          sizeof(acm::Message), reply, tid);
            if (error == EAGAIN)
                break;
            const uint64_t index = tid - line.first_tid;
            if (error != 0 || index >= line.next || !is_unfinished(index))
                return EPROTO;
            parse_path(reply, question(index), results_[index]);
            taken += reply.size();
            --line.in_flight;
            finished(index);
        }
        line.input.consume(taken);
        return 0;
    }

    Client& client_;
    std::span<const ibresolve_request> requests_;
    std::span<ibresolve_result> results_;
    ibresolve_progress_fn progress_;
    void* context_;
    size_t left_;
    bool cancelled_ = false;
    ibv_path_record hint_{};
};

} // namespace

int resolve_batch(Client& client, std::span<const ibresolve_request> requests,
                  std::span<ibresolve_result> results, ibresolve_progress_fn progress,
                  void* context)
{
    const DeferCancellation guard;
    Batch{client, requests, results, progress, context}.run();
    for (const ibresolve_result& result : results)
        if (result.error != 0)
            return result.error;
    return 0;
}

} // namespace ibr::client
