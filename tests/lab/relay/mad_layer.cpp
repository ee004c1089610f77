// SPDX-License-Identifier: MIT
#include "mad_layer.hpp"

#include <cstring>
#include <endian.h>
#include <infiniband/umad_types.h>
#include <iostream>
#include <utility>

namespace lab {
namespace {

bool is_smp_class(unsigned management_class)
{
    return management_class == UMAD_CLASS_SUBN_LID_ROUTED ||
           management_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

bool is_sm(const Agent& agent)
{
    return agent.management_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && agent.methods.any();
}

bool is_counted_query(const Packet& packet)
{
    return !packet.oracle && mad::management_class(packet.payload) == UMAD_CLASS_SUBN_ADM &&
           mad::method(packet.payload) != UMAD_METHOD_REPORT;
}

// A reassembled transfer keeps the RMPP header of its first segment.
void write_rmpp_header(Bytes& mad)
{
    constexpr std::size_t per_segment = mad::size - mad::sa_header_size, repeated = 20;
    constexpr std::uint8_t version = 1, data = 1, no_response_time = 0xf8;
    constexpr std::uint8_t active = 1, first = 2, last = 4;
    const std::size_t size = mad.size() - mad::sa_header_size;
    const std::size_t segments = std::max<std::size_t>(1, (size + per_segment - 1) / per_segment);
    mad[mad::rmpp_at] = version;
    mad[mad::rmpp_at + 1] = data;
    mad[mad::rmpp_at + 2] = no_response_time | active | first | (segments == 1 ? last : 0);
    store(mad, mad::rmpp_at + 4, std::uint32_t{1});
    store(mad, mad::rmpp_at + 8, static_cast<std::uint32_t>(size + segments * repeated));
}

lab_datagram to_datagram(const Port& port, const ib_mad_addr_t& to)
{
    lab_datagram header{};
    header.source_qpn = gsi_qpn;
    header.dest_qpn = be32toh(to.qpn);
    header.qkey = gsi_qkey; // the kernel ignores the caller's
    header.flow_label = be32toh(to.flow_label);
    header.dlid = be16toh(to.lid);
    header.pkey = port.pkey(to.pkey_index);
    header.sl = to.sl;
    header.path_bits = to.path_bits;
    header.has_grh = to.grh_present;
    header.hop_limit = to.hop_limit;
    header.traffic_class = to.traffic_class;
    header.sgid_index = to.gid_index;
    std::ranges::copy(to.gid, header.dgid);
    return header;
}

void hand_over(Connection& connection, unsigned agent_id, int status, const ib_mad_addr_t& address,
               View mad)
{
    ib_user_mad_t header{};
    header.agent_id = agent_id;
    header.status = static_cast<std::uint32_t>(status);
    header.length = static_cast<std::uint32_t>(sizeof header + mad.size());
    header.addr = address;
    connection.write(bytes_of(header), mad);
}

} // namespace

MadLayer::MadLayer(Loop& loop, Simulator& simulator, Ports& ports, Wire& wire, SaTap& tap)
    : loop_(loop), simulator_(simulator), ports_(ports), wire_(wire), tap_(tap)
{
    wire.deliver_mad = [this](Port& port, Packet packet) { receive_gmp(port, std::move(packet)); };
    wire.find_request = [this](const Port& port, View response) -> const Packet* {
        const auto found = requests_.find({&port, mad::tid(response)});
        return found == requests_.end() ? nullptr : &found->second.packet;
    };
}

unsigned MadLayer::open(const std::string& node, bool oracle, Connection& connection)
{
    const unsigned id = ++last_file_;
    File& file = files_.emplace(id, File{&ports_.acquire(node), &connection, oracle}).first->second;
    connection.on_data = [this, &file](View input) { return take_frame(file, input); };
    connection.on_close = [this, id] { close(id); };
    return id;
}

void MadLayer::close(unsigned file_id)
{
    File& file = files_.at(file_id);
    while (!file.agents.empty())
        forget_agent(file, file.agents.begin()->first);
    ports_.release(*file.port);
    files_.erase(file_id);
}

// Commands come on connections of their own, and must not overtake earlier sends and closes.
MadLayer::File& MadLayer::caught_up_file(unsigned file_id)
{
    std::vector<Connection*> neighbours;
    if (const auto found = files_.find(file_id); found != files_.end())
        for (const auto& [id, file] : files_)
            if (file.port == found->second.port)
                neighbours.push_back(file.connection);
    for (Connection* connection : neighbours)
        connection->catch_up();
    if (!files_.contains(file_id))
        fail(EBADF, "no such umad file");
    return files_.at(file_id);
}

std::pair<MadLayer::File*, unsigned>
MadLayer::find_agent(const Port& port, const std::function<bool(const Agent&)>& wanted)
{
    for (auto& [file_id, file] : files_)
        if (file.port == &port)
            for (const auto& [agent_id, agent] : file.agents)
                if (wanted(agent))
                    return {&file, agent_id};
    return {};
}

unsigned MadLayer::add_agent(unsigned file_id, Agent agent)
{
    File& file = caught_up_file(file_id);
    const auto competes = [&agent](const Agent& other) {
        return other.management_class == agent.management_class &&
               other.class_version == agent.class_version && (other.methods & agent.methods).any();
    };
    if (find_agent(*file.port, competes).first)
        fail(EINVAL, "another agent on this port takes one of these methods");
    unsigned id = 0;
    while (file.agents.contains(id))
        ++id;
    if (id >= UMAD_CA_MAX_AGENTS)
        fail(ENOMEM, "too many agents");

    const auto shares_tid = [&agent](const Agent& other) {
        return other.high_tid == agent.high_tid;
    };
    do
        agent.high_tid = ++last_high_tid_;
    while (agent.high_tid == 0 || find_agent(*file.port, shares_tid).first);
    if (is_sm(agent))
        attachment(*file.port).set_is_sm(true);
    file.agents[id] = agent;
    return id;
}

void MadLayer::remove_agent(unsigned file_id, unsigned agent_id)
{
    File& file = caught_up_file(file_id);
    if (!file.agents.contains(agent_id))
        fail(EINVAL, "no such agent");
    forget_agent(file, agent_id);
}

void MadLayer::forget_agent(File& file, unsigned agent_id)
{
    const Agent agent = file.agents.extract(agent_id).mapped();
    auto request = requests_.lower_bound({file.port, std::uint64_t{agent.high_tid} << 32});
    while (request != requests_.end() && request->second.file == &file &&
           request->second.agent_id == agent_id)
        finish(request++);

    if (is_sm(agent))
        attachment(*file.port).set_is_sm(false);
    const auto sends_smps = [](const Agent& other) { return is_smp_class(other.management_class); };
    if (!find_agent(*file.port, sends_smps).first)
        attachments_.erase(file.port);
}

std::size_t MadLayer::take_frame(File& file, View input)
{
    ib_user_mad_t header;
    if (input.size() < sizeof header)
        return 0;
    std::memcpy(&header, input.data(), sizeof header);
    const std::size_t length = std::max<std::size_t>(header.length, sizeof header);
    if (input.size() < length)
        return 0;
    if (file.agents.contains(header.agent_id))
        send(file, header, input.first(length).subspan(sizeof header));
    return length;
}

void MadLayer::send(File& file, const ib_user_mad_t& header, View mad)
{
    const Agent& agent = file.agents.at(header.agent_id);
    Packet packet{to_datagram(*file.port, header.addr), Bytes(mad.begin(), mad.end()), file.oracle};
    if (agent.rmpp_version && mad::is_rmpp(mad) && mad.size() >= mad::sa_header_size)
        write_rmpp_header(packet.payload);
    else
        packet.payload.resize(mad::size);
    if (!mad::is_response(mad))
        store(packet.payload, mad::tid_at, agent.high_tid);
    if (header.timeout_ms == 0 || mad::is_response(mad)) {
        transmit(*file.port, packet);
        return;
    }

    const Key key{file.port, mad::tid(packet.payload)};
    const auto [request, is_new] = requests_.try_emplace(
        key, Request{&file, header.agent_id, header.addr, std::move(packet),
                     std::chrono::milliseconds(header.timeout_ms), header.retries});
    if (!is_new) {
        std::cerr << file.port->node << ": dropped a send whose TID is still in flight; "
                  << "the kernel refuses it with EINVAL\n";
        return;
    }
    if (is_counted_query(request->second.packet))
        tap_.query_began(*file.port);
    attempt(request);
}

void MadLayer::attempt(Requests::iterator request)
{
    request->second.timer = loop_.after(request->second.timeout, [this, request] {
        if (request->second.retries-- > 0)
            attempt(request);
        else
            time_out(request);
    });
    transmit(*request->second.file->port, request->second.packet);
}

void MadLayer::transmit(Port& port, const Packet& packet)
{
    if (!is_smp_class(mad::management_class(packet.payload))) {
        wire_.transmit(port, packet);
        return;
    }
    if (mad::attribute(packet.payload) == lost_smp_attribute)
        return;
    try {
        attachment(port).send(packet.header.dlid, packet.payload);
    } catch (const std::system_error& error) {
        std::cerr << port.node << ": dropped an SMP: " << error.what() << '\n';
    }
}

// The kernel returns only the common header of a request that got no answer.
void MadLayer::time_out(Requests::iterator request)
{
    const Request ended = finish(request);
    hand_over(*ended.file->connection, ended.agent_id, ETIMEDOUT, ended.address,
              View(ended.packet.payload).first(mad::common_header_size));
}

MadLayer::Request MadLayer::finish(Requests::iterator request)
{
    Request ended = std::move(requests_.extract(request).mapped());
    loop_.cancel(ended.timer);
    if (is_counted_query(ended.packet))
        tap_.query_ended(*ended.file->port);
    return ended;
}

Simulator::Attachment& MadLayer::attachment(Port& port)
{
    const auto on_smp = [this, &port](Simulator::Smp smp) { receive_smp(port, std::move(smp)); };
    return attachments_.try_emplace(&port, simulator_, port.node, on_smp).first->second;
}

void MadLayer::receive_smp(Port& port, Simulator::Smp smp)
{
    if (smp.undeliverable || mad::is_response(smp.mad)) {
        store(smp.mad, mad::tid_at, std::uint16_t{0});
        const auto request = requests_.find({&port, mad::tid(smp.mad)});
        if (request == requests_.end())
            return;
        if (smp.undeliverable) {
            time_out(request);
            return;
        }
        ports_.observe(port, request->second.packet.payload, smp.mad);
    } else if (mad::method(smp.mad) == UMAD_METHOD_TRAP && !std::exchange(refresh_due_, true)) {
        // A trap is the only sign of a link change made on ibsim's console.
        loop_.defer([this] {
            refresh_due_ = false;
            ports_.refresh();
        });
    }
    ib_mad_addr_t source{};
    source.lid = htobe16(smp.lid);
    dispatch(port, source, std::move(smp.mad));
}

void MadLayer::receive_gmp(Port& port, Packet packet)
{
    const lab_datagram& header = packet.header;
    const auto pkey = std::find_if(port.pkeys.begin(), port.pkeys.end(),
                                   [&header](auto own) { return pkeys_match(own, header.pkey); });
    if (pkey == port.pkeys.end() || header.qkey != gsi_qkey ||
        packet.payload.size() < mad::common_header_size)
        return;
    ib_mad_addr_t source{};
    source.qpn = htobe32(header.source_qpn);
    source.lid = htobe16(header.slid);
    source.sl = header.sl;
    source.path_bits = header.path_bits;
    source.pkey_index = static_cast<std::uint16_t>(pkey - port.pkeys.begin());
    if (header.has_grh) {
        source.grh_present = 1;
        source.hop_limit = header.hop_limit;
        source.traffic_class = header.traffic_class;
        source.flow_label = htobe32(header.flow_label);
        std::ranges::copy(header.sgid, source.gid);
    }
    dispatch(port, source, std::move(packet.payload));
}

void MadLayer::dispatch(Port& port, const ib_mad_addr_t& source, Bytes mad)
{
    File* file = nullptr;
    unsigned agent_id = 0;
    if (!mad::is_response(mad)) {
        std::tie(file, agent_id) = find_agent(port, [&mad](const Agent& agent) {
            return agent.management_class == mad::management_class(mad) &&
                   agent.class_version == mad::class_version(mad) &&
                   agent.methods[mad::method(mad)];
        });
    } else if (const auto found = requests_.find({&port, mad::tid(mad)});
               found != requests_.end()) {
        const Request request = finish(found);
        file = request.file;
        agent_id = request.agent_id;
    }
    if (!file)
        return;
    if (!file->agents.at(agent_id).rmpp_version)
        mad.resize(mad::size); // nothing acknowledges the first segment, so no more come
    hand_over(*file->connection, agent_id, 0, source, mad);
}

} // namespace lab
