// SPDX-License-Identifier: MIT
// Feeds an array of requests through a Transport, and reports each result as it comes.
#include "batch.hpp"

#include "allocation.hpp"

#include <algorithm>
#include <cerrno>

namespace ibr::client {
namespace {

constexpr int unfinished = EINPROGRESS; // the error of a result that is not final yet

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
        if (!is_active()) {
            fail_unfinished(ECANCELED);
            return;
        }
        TransactionStore<Entry> entries{std::min(left_, max_in_flight)};
        auto* buffers = create<Transport::PipelineBuffers>();
        const int error =
            entries.is_allocated() && buffers ? ask_daemon(entries, *buffers) : ENOMEM;
        destroy(buffers);
        fail_unfinished(error);
    }

private:
    struct Entry : Transaction {
        size_t index = 0;
    };

    [[nodiscard]] bool is_active() const { return left_ > 0 && !cancelled_; }

    void report(size_t index)
    {
        --left_;
        if (progress_ && !cancelled_)
            cancelled_ = progress_(context_, index) != 0;
    }

    void fail_unfinished(int error)
    {
        for (size_t i = 0; i < results_.size(); ++i) {
            if (results_[i].error == unfinished) {
                fail(results_[i], cancelled_ ? ECANCELED : error);
                report(i);
            }
        }
    }

    // Finishes the requests that are invalid, and those that the shared table can answer.
    void answer_locally()
    {
        for (size_t i = 0; i < requests_.size() && is_active(); ++i) {
            ibv_path_record hint;
            PathQuery query;
            if (const int error = to_query(requests_[i], hint, query))
                fail(results_[i], error);
            else if (!client_.find_in_table(query, results_[i]))
                continue;
            report(i);
        }
    }

    // Returns an error if the daemon is absent or hung, so that the rest need not each find out.
    int ask_daemon(TransactionStore<Entry>& entries, Transport::PipelineBuffers& buffers)
    {
        Transport transport{client_.transport_context(), buffers};
        for (size_t next = 0; is_active();) {
            for (; next < requests_.size() && !entries.is_full(); ++next)
                if (results_[next].error == unfinished)
                    transport.submit(prepare(entries.acquire(), next));

            auto& entry = static_cast<Entry&>(transport.wait_for_next(client_.timeout()));
            if (entry.daemon_unreachable)
                return entry.result.error;
            results_[entry.index] = entry.result;
            report(entry.index);
            entries.release(entry);
        }
        return 0;
    }

    Entry& prepare(Entry& entry, size_t index) const
    {
        ibv_path_record hint;
        PathQuery query;
        to_query(requests_[index], hint, query); // answer_locally() found the request valid
        entry.request = resolve_request(query);
        entry.index = index;
        return entry;
    }

    Client& client_;
    std::span<const ibresolve_request> requests_;
    std::span<ibresolve_result> results_;
    ibresolve_progress_fn progress_;
    void* context_;
    size_t left_;
    bool cancelled_ = false;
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
