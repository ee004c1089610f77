// SPDX-License-Identifier: MIT
// Opens a port's umad agents, and addresses its MADs to the SA.
#include "sa_port.hpp"

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace ibr::node {
namespace {

// A port that must use a GRH addresses the SA by this GUID. The kernel calls it
// IB_SA_WELL_KNOWN_GUID.
constexpr Guid well_known_sa_guid{0x0200'0000'0000'0002};

int open_port(const PortInfo& port)
{
    // We check for ib_umad first. Without that module, libibumad would fail this call and every
    // later one, even after the module is loaded.
    if (access(("/sys/class/infiniband/" + port.device).c_str(), F_OK) == 0 &&
        access("/sys/class/infiniband_mad/abi_version", F_OK) != 0)
        throw std::system_error(errno, std::generic_category(), "infiniband_mad");
    const int umad = umad_open_port(port.device.c_str(), port.number);
    // libibumad returns EIO for every failure of open(2), so errno has the real cause.
    if (umad < 0)
        throw std::system_error(umad == -EIO && errno != 0 ? errno : -umad, std::generic_category(),
                                "umad_open_port");
    return umad;
}

// The SA is in the default partition, which may be at any index of the port's P_Key table.
int management_pkey_index(const PortInfo& port)
{
    const Pkey pkey = port.find_pkey({0xffff}).value_or(Pkey{0xffff});
    const auto found = std::find(port.pkeys.begin(), port.pkeys.end(), pkey);
    return found == port.pkeys.end() ? 0 : static_cast<int>(found - port.pkeys.begin());
}

} // namespace

SaPort::SaPort(const PortInfo& port)
    : umad_(open_port(port)),
      query_agent_(umad_register(umad_, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
                                 UMAD_RMPP_VERSION, nullptr))
{
    if (query_agent_ >= 0)
        return;
    // libibumad returns EPERM for every refusal by the kernel, so errno has the real cause.
    const int error = errno != 0 ? errno : -query_agent_;
    umad_close_port(umad_);
    throw std::system_error(error, std::generic_category(), "umad_register");
}

SaPort::~SaPort()
{
    umad_close_port(umad_);
}

// ConnectX-8 has an "smi" device beside each adapter, which looks like any other device in sysfs
// but has no QP1. The kernel refuses an agent on a missing QP with EPROTONOSUPPORT.
SkippedPort SaPort::explain(const PortInfo& port, const std::system_error& failure)
{
    if (failure.code() == std::errc::protocol_not_supported)
        return {port.name(), SkippedPort::Reason::no_qp1};
    return {port.name(), SkippedPort::Reason::no_umad, failure.what()};
}

bool SaPort::wait(int milliseconds) const
{
    return umad_poll(umad_, milliseconds) == 0;
}

SaPort::Received SaPort::receive() const
{
    Undecoded received = receive_undecoded();
    if (!received.mad.empty())
        std::visit(
            [&](auto&& what) { received.envelope.what = std::forward<decltype(what)>(what); },
            sa::decode(received.mad));
    return std::move(received.envelope);
}

SaPort::Undecoded SaPort::receive_undecoded() const
{
    auto length = static_cast<int>(sa::mad_size);
    Bytes buffer(umad_size() + sa::mad_size);
    int result = umad_recv(umad_, buffer.data(), &length, 0);
    // A bulk reply does not fit. It stays queued, and `length` now has its size.
    if (result == -ENOSPC) {
        buffer.resize(umad_size() + static_cast<size_t>(length));
        result = umad_recv(umad_, buffer.data(), &length, 0);
    }
    if (result < 0 && errno != EAGAIN && errno != EINTR)
        return {{.what = Lost{}}};
    // A query that timed out comes back with a status. We ignore it, because the core has its own
    // timers.
    if (result < 0 || umad_status(buffer.data()) != 0)
        return {};

    const ib_mad_addr_t& sender = *umad_get_mad_addr(buffer.data());
    Received received{Lid{be16toh(sender.lid)}};
    if (sender.grh_present)
        received.sender_gid = Gid::load(sender.gid);
    buffer.erase(buffer.begin(), buffer.begin() + static_cast<ptrdiff_t>(umad_size()));
    buffer.resize(static_cast<size_t>(length));
    return {std::move(received), std::move(buffer)};
}

bool SaPort::want_reports(bool wanted)
{
    if (wanted && report_agent_ < 0) {
        long methods[16 / sizeof(long)] = {1L << UMAD_METHOD_REPORT};
        report_agent_ =
            umad_register(umad_, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, methods);
    } else if (!wanted && report_agent_ >= 0) {
        umad_unregister(umad_, std::exchange(report_agent_, -1));
    }
    return report_agent_ >= 0;
}

void SaPort::send_query(const PortInfo& port, const sa::Mad& mad,
                        std::chrono::nanoseconds timeout) const
{
    // The kernel passes on a reply only while it waits for one.
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout);
    const Gid sa_gid{port.gid().prefix, well_known_sa_guid};
    send(port, query_agent_, port.needs_grh ? std::optional{sa_gid} : std::nullopt, mad,
         static_cast<int>(milliseconds.count()));
}

// The SM's kernel accepts the acknowledgement only if it goes to the GID that the Report came from.
// If the Report had no GRH, the acknowledgement must have none.
void SaPort::acknowledge(const PortInfo& port, const Received& report) const
{
    if (report_agent_ >= 0)
        send(port, report_agent_, report.sender_gid,
             std::get<sa::Report>(report.what).acknowledgement, 0);
}

void SaPort::send(const PortInfo& port, int agent, const std::optional<Gid>& gid,
                  const sa::Mad& mad, int timeout_ms) const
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
    umad_send(umad_, agent, buffer.data(), static_cast<int>(mad.size()), timeout_ms, 0);
}

} // namespace ibr::node
