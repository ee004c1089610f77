// SPDX-License-Identifier: MIT
// The thread that receives one port's MADs.
#include "sa_channel.hpp"

#include <pthread.h>

namespace ibr {
namespace {

// Reports beyond this number are dropped. The SA repeats a Report that is not acknowledged, so a
// dropped one gets another chance.
constexpr size_t max_waiting_reports = 4'096;

} // namespace

SaChannel::SaChannel(EventLoop& loop, const PortInfo& port,
                     std::function<void(std::vector<Received>)> handler)
    : port_(port), inbox_(loop, std::move(handler)), reader_([this] { read_mads(); })
{
}

SaChannel::~SaChannel()
{
    pthread_cancel(reader_.native_handle());
    reader_.join();
}

// Returns false once the device has gone.
bool SaChannel::post_next_mad()
{
    Received received = port_.receive();
    const bool lost = std::holds_alternative<Lost>(received.what);
    if (std::holds_alternative<sa::Report>(received.what))
        inbox_.slot()->post(std::move(received), max_waiting_reports);
    else if (!std::holds_alternative<std::monostate>(received.what))
        inbox_.slot()->post(std::move(received));
    return !lost;
}

// Runs until it is cancelled, which is possible only while it waits.
void SaChannel::read_mads()
{
    for (bool usable = true; usable;) {
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
        // The wait fails if the device has gone, and post_next_mad() then reports that.
        static_cast<void>(port_.wait(-1));
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);

        const std::lock_guard lock(receiving_);
        usable = post_next_mad();
    }
}

std::vector<SaChannel::Received> SaChannel::take_arrivals()
{
    const std::lock_guard lock(receiving_);
    for (size_t count = 0; count < max_waiting_reports; ++count)
        if (!port_.wait(0) || !post_next_mad())
            break;
    return inbox_.take();
}

} // namespace ibr
