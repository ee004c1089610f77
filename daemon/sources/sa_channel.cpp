// SPDX-License-Identifier: MIT
#include "sa_channel.hpp"

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <pthread.h>

namespace ibr {
namespace {

using Received = SaChannel::Received;

// The SA repeats a Report that is not acknowledged, so dropping one loses nothing at once.
constexpr size_t max_waiting_reports = 4'096;

// What a port that must use a GRH calls the SA: the kernel's IB_SA_WELL_KNOWN_GUID.
constexpr Guid well_known_sa_guid{0x0200'0000'0000'0002};

// Without ib_umad, libibumad would fail this call and every later one, even once it is loaded.
int open_port(const PortInfo& port)
{
    if (access(("/sys/class/infiniband/" + port.device).c_str(), F_OK) == 0)
        check(access("/sys/class/infiniband_mad/abi_version", F_OK), "infiniband_mad");
    return umad_open_port(port.device.c_str(), port.number);
}

int register_for_replies(int umad)
{
    const int agent =
        umad_register(umad, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION, nullptr);
    if (agent < 0)
        throw_errno("umad_register", -agent);
    return agent;
}

// The SA is in the default partition, wherever the table has that.
int management_pkey_index(const PortInfo& port)
{
    const Pkey pkey = port.find_pkey({0xffff}).value_or(Pkey{0xffff});
    const auto found = std::find(port.pkeys.begin(), port.pkeys.end(), pkey);
    return found == port.pkeys.end() ? 0 : static_cast<int>(found - port.pkeys.begin());
}

Received receive(int umad)
{
    auto length = static_cast<int>(sa::mad_size);
    Bytes buffer(umad_size() + sa::mad_size);
    int result = umad_recv(umad, buffer.data(), &length, 0);
    if (result == -ENOSPC) { // a table: it stays queued, and length now says how long it is
        buffer.resize(umad_size() + static_cast<size_t>(length));
        result = umad_recv(umad, buffer.data(), &length, 0);
    }
    if (result < 0 && errno != EAGAIN && errno != EINTR)
        return {.what = SaChannel::Lost{}};
    // A send that timed out comes back with a status. The core has its own timers.
    if (result < 0 || umad_status(buffer.data()) != 0)
        return {};

    const ib_mad_addr_t& sender = *umad_get_mad_addr(buffer.data());
    Received received{Lid{be16toh(sender.lid)}};
    if (sender.grh_present)
        received.sender_gid = Gid::load(sender.gid);
    const ByteView mad(static_cast<const uint8_t*>(umad_get_mad(buffer.data())),
                       static_cast<size_t>(length));
    std::visit([&](auto&& what) { received.what = std::forward<decltype(what)>(what); },
               sa::decode(mad));
    return received;
}

} // namespace

SaChannel::Umad::Umad(const PortInfo& port) : id_(open_port(port))
{
    // libibumad says EIO for whatever open(2) said.
    if (id_ < 0)
        throw_errno("umad_open_port", id_ == -EIO && errno != 0 ? errno : -id_);
}

SaChannel::Umad::~Umad()
{
    umad_close_port(id_);
}

SaChannel::SaChannel(EventLoop& loop, const PortInfo& port,
                     std::function<void(std::vector<Received>)> handler)
    : umad_(port), query_agent_(register_for_replies(umad_.id())), inbox_(loop, std::move(handler)),
      reader_([this] { read_mads(); })
{
}

SaChannel::~SaChannel()
{
    pthread_cancel(reader_.native_handle());
    reader_.join();
}

// False once the device has gone.
bool SaChannel::post_next_mad()
{
    Received received = receive(umad_.id());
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
        umad_poll(umad_.id(), -1);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);

        const std::lock_guard lock(receiving_);
        usable = post_next_mad();
    }
}

std::vector<Received> SaChannel::take_arrivals()
{
    const std::lock_guard lock(receiving_);
    for (size_t count = 0; count < max_waiting_reports; ++count)
        if (umad_poll(umad_.id(), 0) != 0 || !post_next_mad())
            break;
    return inbox_.take();
}

bool SaChannel::want_reports(bool wanted)
{
    if (wanted && report_agent_ < 0) {
        long methods[16 / sizeof(long)] = {1L << UMAD_METHOD_REPORT};
        report_agent_ =
            umad_register(umad_.id(), UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, methods);
    } else if (!wanted && report_agent_ >= 0) {
        umad_unregister(umad_.id(), std::exchange(report_agent_, -1));
    }
    return report_agent_ >= 0;
}

void SaChannel::send_query(const PortInfo& port, const sa::Mad& mad, Duration timeout)
{
    // The kernel passes on a reply only while it waits for one.
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout);
    const Gid sa_gid{port.gid().prefix, well_known_sa_guid};
    send(port, query_agent_, port.needs_grh ? std::optional{sa_gid} : std::nullopt, mad,
         static_cast<int>(milliseconds.count()));
}

// The SM's kernel takes it only if it is addressed to the GID, or lack of one, that the Report had.
void SaChannel::acknowledge(const PortInfo& port, const Received& report)
{
    if (report_agent_ >= 0)
        send(port, report_agent_, report.sender_gid,
             std::get<sa::Report>(report.what).acknowledgement, 0);
}

void SaChannel::send(const PortInfo& port, int agent, const std::optional<Gid>& gid,
                     const sa::Mad& mad, int timeout_ms)
{
    Bytes buffer(umad_size() + mad.size());
    std::memcpy(umad_get_mad(buffer.data()), mad.data(), mad.size());
    umad_set_addr(buffer.data(), raw(port.sm_lid), 1, port.sm_sl, static_cast<int>(UMAD_QKEY));
    umad_set_pkey(buffer.data(), management_pkey_index(port));
    if (gid) {
        ib_mad_addr_t route{.hop_limit = 1};
        gid->store(route.gid);
        umad_set_grh(buffer.data(), &route);
    }
    umad_send(umad_.id(), agent, buffer.data(), static_cast<int>(mad.size()), timeout_ms, 0);
}

} // namespace ibr
