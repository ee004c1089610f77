// SPDX-License-Identifier: MIT
// Calls getaddrinfo on a few threads, because it is slow and has no timeout.
#include "name_lookup.hpp"

#include "name_addresses.hpp"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace ibr::cli {
namespace {

// The threads share this, and may outlive the caller.
struct NameLookups {
    std::mutex mutex;
    std::condition_variable finished;
    std::vector<Address> waiting;
    size_t unanswered = 0;
    AddressesByName found;
};

void answer_names(const std::shared_ptr<NameLookups>& lookups)
{
    std::unique_lock lock(lookups->mutex);
    while (!lookups->waiting.empty()) {
        const Address name = std::move(lookups->waiting.back());
        lookups->waiting.pop_back();
        lock.unlock();
        node::NameAddresses addresses = node::addresses_of(name);
        lock.lock();
        if (addresses && !addresses->empty())
            lookups->found[name] = std::move(*addresses);
        if (--lookups->unanswered == 0)
            lookups->finished.notify_one();
    }
}

} // namespace

AddressesByName look_up_names(std::vector<Address> names, std::chrono::milliseconds timeout)
{
    constexpr size_t max_threads = 8;
    const auto lookups = std::make_shared<NameLookups>();
    std::unique_lock lock(lookups->mutex);
    lookups->unanswered = names.size();
    lookups->waiting = std::move(names);
    for (size_t i = 0; i < std::min(lookups->unanswered, max_threads); ++i)
        std::thread(answer_names, lookups).detach();
    lookups->finished.wait_for(lock, timeout, [&] { return lookups->unanswered == 0; });
    lookups->waiting.clear();
    return lookups->found;
}

} // namespace ibr::cli
