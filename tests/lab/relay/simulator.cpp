// SPDX-License-Identifier: MIT
#include "simulator.hpp"

#include <arpa/inet.h>
#include <cstring>
#include <endian.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace lab {
namespace {

// ibsim installs no header for its socket protocol.
enum Operation : std::uint32_t {
    refused = 0,
    attach = 1,
    detach = 2,
    get_node_info = 7,
    get_port_info = 8,
    mark_sm = 9,
};

struct ControlMessage {
    std::uint32_t magic = 0xdeadbeef;
    std::uint32_t slot;
    std::uint32_t operation;
    std::uint32_t length;
    Simulator::Attribute data;
};

struct AttachRequest {
    std::uint32_t client; // names our socket; the reply has the slot here
    std::uint32_t qpn;
    std::uint32_t is_sm;
    char node[32];
};

struct MadMessage {
    std::uint32_t dlid, slid; // each holds a 16-bit value in network order
    std::uint32_t dest_qpn, source_qpn;
    std::uint32_t status;
    std::uint64_t length;
    std::array<std::uint8_t, mad::size> mad;
};

// ibsim's names are abstract, and include their terminator.
template <class Call>
void with_address(Call call, int fd, const std::string& name)
{
    sockaddr_un address{AF_UNIX, {}};
    const auto size = name.copy(address.sun_path + 1, sizeof address.sun_path - 2);
    if (call(fd, reinterpret_cast<sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size + 2)) < 0)
        fail(errno, "ibsim socket " + name);
}

} // namespace

Simulator::Simulator(Loop& loop, std::string socket_name)
    : loop_(loop), socket_name_(std::move(socket_name)), control_(bound_socket("relay"))
{
    connect_to(control_, "ctl");
}

int Simulator::bound_socket(const std::string& suffix) const
{
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    with_address(bind, fd, socket_name_ + ':' + suffix);
    return fd;
}

void Simulator::connect_to(int fd, const std::string& suffix) const
{
    with_address(connect, fd, socket_name_ + ':' + suffix);
}

bool Simulator::control(std::uint32_t slot, std::uint32_t operation, Attribute& data) const
{
    ControlMessage message{
        .slot = slot, .operation = operation, .length = sizeof data, .data = data};
    if (::send(control_, &message, sizeof message, 0) < 0 ||
        recv(control_, &message, sizeof message, 0) < 0)
        return false;
    data = message.data;
    return message.operation != refused;
}

Simulator::Attachment::Attachment(Simulator& simulator, const std::string& node,
                                  std::function<void(Smp)> on_smp)
    : simulator_(simulator),
      fd_(simulator.bound_socket("in" + std::to_string(++simulator.last_client_)))
{
    AttachRequest request{simulator.last_client_, 0, 0, {}};
    node.copy(request.node, sizeof request.node - 1);
    Attribute data{};
    std::memcpy(data.data(), &request, sizeof request);
    if (node.empty() || !simulator.control(0, attach, data)) {
        close(fd_);
        fail(ENODEV, "ibsim has no node \"" + node + "\", or no free slot");
    }
    std::memcpy(&slot_, data.data(), sizeof slot_);
    if (!on_smp)
        return;

    simulator.connect_to(fd_, "out" + std::to_string(slot_));
    simulator.loop_.watch(fd_, [fd = fd_, on_smp = std::move(on_smp)] {
        for (MadMessage in; recv(fd, &in, sizeof in, MSG_DONTWAIT) == sizeof in;)
            on_smp({ntohs(static_cast<std::uint16_t>(in.slid)), in.status != 0,
                    Bytes(in.mad.begin(), in.mad.end())});
    });
}

Simulator::Attachment::~Attachment()
{
    Attribute unused{};
    simulator_.control(slot_, detach, unused);
    simulator_.loop_.close(fd_);
}

Simulator::Attribute Simulator::Attachment::node_info()
{
    Attribute data{};
    if (!simulator_.control(slot_, get_node_info, data))
        fail(EIO, "ibsim gave no NodeInfo");
    return data;
}

Simulator::Attribute Simulator::Attachment::port_info()
{
    Attribute data{};
    if (!simulator_.control(slot_, get_port_info, data))
        fail(EIO, "ibsim gave no PortInfo");
    return data;
}

void Simulator::Attachment::set_is_sm(bool is_sm)
{
    Attribute data{is_sm};
    simulator_.control(slot_, mark_sm, data);
}

void Simulator::Attachment::send(std::uint16_t dlid, View mad)
{
    MadMessage out{};
    out.dlid = htons(dlid);
    out.slid = dlid == permissive_lid ? permissive_lid : 0; // ibsim replaces 0 with the port's
    out.length = htobe64(out.mad.size());
    std::copy_n(mad.begin(), std::min(mad.size(), out.mad.size()), out.mad.begin());
    ::send(fd_, &out, sizeof out, MSG_DONTWAIT);
}

} // namespace lab
