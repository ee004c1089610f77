// SPDX-License-Identifier: MIT
// The log's queue and its writer thread.
#include "log_queue.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <optional>
#include <thread>

namespace ibr::log {
namespace {

// This holds the 10,600 messages that the rate limits allow in one burst, at their usual length.
constexpr size_t max_queued_bytes = size_t{2} << 20;

// A writer that does not get round to reopening the log within this time is replaced.
constexpr std::chrono::milliseconds hang_time(250);

// Reloads that keep naming one hung file must leave threads for a reload that names another. A file
// gets more than one thread because its name may have been given to a new file in the meantime.
constexpr size_t max_threads = 16;
constexpr size_t max_threads_per_file = 4;

size_t queued_size(const Message& message)
{
    return sizeof(message) + message.port.size() + message.text.size();
}

// The report takes the time of the message after the gap, so that times never run backwards.
Message loss_report(uint64_t count, const Message& next)
{
    return {.level = LogLevel::warning,
            .text = fmt::format("dropped {} while the log could not be written",
                                count_text(count, "message")),
            .time = next.time};
}

} // namespace

void Queue::open(Destination destination)
{
    const Lock lock(mutex_);
    // The journal and stderr need no reopening, and a second thread would only hang there too.
    if (threads_ > 0 && destination.file.empty() && destination_.file.empty())
        return;
    destination_ = std::move(destination);
    must_open_ = true;
    changed_.notify_all();
    // The writer may hang in a write or in closing its file, so another thread stands by.
    if (has_standby_ || threads_ == max_threads)
        return;
    try {
        std::thread([self = shared_from_this()] { self->run_thread(); }).detach();
        has_standby_ = true;
        ++threads_;
    } catch (const std::system_error&) {
        if (threads_ == 0)
            throw;
        // The present writer will reopen the log when its system call returns.
    }
}

void Queue::push(Message message)
{
    Lock lock(mutex_);
    enqueue(std::move(message));
    lock.unlock();
    changed_.notify_all();
}

void Queue::flush(std::chrono::milliseconds limit)
{
    Lock lock(mutex_);
    changed_.wait_for(lock, limit,
                      [this] { return threads_ == 0 || (messages_.empty() && writer_is_idle_); });
}

void Queue::enqueue(Message message)
{
    bytes_ += queued_size(message);
    messages_.push_back(std::move(message));
    for (; bytes_ > max_queued_bytes; ++dropped_)
        dequeue();
}

Message Queue::dequeue()
{
    Message message = std::move(messages_.front());
    messages_.pop_front();
    bytes_ -= queued_size(message);
    return message;
}

void Queue::run_thread()
{
    pthread_setname_np(pthread_self(), "log");
    Lock lock(mutex_);
    const bool is_needed =
        writer_ == 0 || !changed_.wait_for(lock, hang_time, [this] { return !must_open_; });
    has_standby_ = false;
    if (is_needed && busy_files_.count(destination_.file) < max_threads_per_file) {
        if (writer_ > 0)
            enqueue({.level = LogLevel::warning,
                     .text = "the previous log hangs, so some messages may be missing or late"});
        serve(lock);
    }
    --threads_;
}

// Makes this thread the writer, until another one replaces it.
void Queue::serve(Lock& lock)
{
    const uint64_t self = ++writer_;
    writer_is_idle_ = false;
    std::optional<Sink> sink;
    Destination opened;
    while (writer_ == self) {
        if (must_open_ && sink) {
            call_unlocked(lock, opened.file, [&] { sink.reset(); });
        } else if (must_open_) {
            must_open_ = false;
            opened = destination_;
            changed_.notify_all();
            call_unlocked(lock, opened.file, [&] { sink.emplace(opened); });
        } else if (sink && !messages_.empty()) {
            write_next(lock, *sink, opened.file);
        } else {
            writer_is_idle_ = true;
            changed_.notify_all();
            changed_.wait(lock,
                          [&] { return must_open_ || !messages_.empty() || writer_ != self; });
            if (writer_ == self)
                writer_is_idle_ = false;
        }
    }
    call_unlocked(lock, opened.file, [&] { sink.reset(); });
}

void Queue::write_next(Lock& lock, Sink& sink, const std::string& file)
{
    const Message message = dequeue();
    uint64_t lost = std::exchange(dropped_, 0);
    call_unlocked(lock, file, [&] {
        if (lost > 0 && sink.write(loss_report(lost, message)))
            lost = 0;
        if (!sink.write(message))
            ++lost;
    });
    dropped_ += lost;
}

template <typename Call>
void Queue::call_unlocked(Lock& lock, const std::string& file, Call call)
{
    const auto entry = busy_files_.insert(file);
    lock.unlock();
    call();
    lock.lock();
    busy_files_.erase(entry);
}

} // namespace ibr::log
