// SPDX-License-Identifier: MIT
#include "commands.hpp"

#include <arpa/inet.h>
#include <sstream>

namespace lab {
namespace {

template <class T = unsigned>
T next(std::istream& in)
{
    T value{};
    if (!(in >> value))
        fail(EINVAL, "an argument is missing or malformed");
    return value;
}

std::string next_word(std::istream& in)
{
    return next<std::string>(in);
}

Gid next_gid(std::istream& in)
{
    Gid gid;
    if (inet_pton(AF_INET6, next_word(in).c_str(), gid.data()) != 1)
        fail(EINVAL, "malformed GID");
    return gid;
}

// The names are in the order of the enumerators.
template <class Enum>
Enum next_choice(std::istream& in, std::initializer_list<std::string> names)
{
    const auto word = next_word(in);
    const auto* found = std::find(names.begin(), names.end(), word);
    if (found == names.end())
        fail(EINVAL, "unknown word " + word);
    return static_cast<Enum>(found - names.begin());
}

void describe(const Port& port, std::ostream& out)
{
    out << port.node_guid << ' ' << port.prefix;
    for (const unsigned field :
         {port.state, port.physical_state, port.lid, port.lmc, port.sm_lid, port.sm_sl,
          port.capabilities, port.mtu, port.subnet_timeout, port.width, port.speed})
        out << ' ' << field;
    for (const auto pkey : port.pkeys)
        out << ' ' << pkey;
    for (const auto guid : port.guids)
        out << ' ' << guid;
}

} // namespace

std::size_t Commands::take_line(Connection& connection, View input)
{
    const auto end = std::find(input.begin(), input.end(), '\n');
    if (end == input.end())
        return 0;
    std::istringstream in(std::string(input.begin(), end));
    std::string reply;
    try {
        std::ostringstream out;
        const auto verb = next_word(in);
        if (!run_for_node(verb, connection, in, out) && !run_for_test(verb, in, out))
            fail(EINVAL, "unknown command " + verb);
        reply = "ok " + out.str() + '\n';
    } catch (const std::system_error& error) {
        reply = "error " + std::to_string(error.code().value()) + ' ' + error.what() + '\n';
    }
    connection.write(Bytes(reply.begin(), reply.end()));
    return static_cast<std::size_t>(end - input.begin()) + 1;
}

bool Commands::run_for_node(const std::string& verb, Connection& connection, std::istream& in,
                            std::ostream& out)
{
    if (verb == "port") {
        describe(ports.named(next_word(in)), out);
    } else if (verb == "events") {
        Port& port = ports.acquire(next_word(in));
        port.watchers.insert(&connection);
        connection.on_data = nullptr;
        connection.on_close = [this, &port, &connection] {
            port.watchers.erase(&connection);
            ports.release(port);
        };
    } else if (verb == "umad") {
        const auto node = next_word(in);
        std::string role;
        in >> role;
        out << mads.open(node, role == "oracle", connection);
    } else if (verb == "register") {
        const unsigned file = next(in);
        Agent agent{next(in), next(in), next(in), next<std::uint64_t>(in)};
        agent.methods |= std::bitset<128>(next<std::uint64_t>(in)) << 64;
        out << mads.add_agent(file, agent);
    } else if (verb == "unregister") {
        const unsigned file = next(in);
        mads.remove_agent(file, next(in));
    } else if (verb == "qp") {
        out << queue_pairs.open(next_word(in), connection);
    } else if (verb == "modify") {
        QueuePair& qp = queue_pairs.at(next(in));
        qp.receiving = next<bool>(in);
        qp.pkey_index = next(in);
        qp.qkey = next(in);
    } else if (verb == "attach" || verb == "detach") {
        QueuePair& qp = queue_pairs.at(next(in));
        const std::pair group{next_gid(in), next(in)};
        if (group.first[0] != 0xff || group.second < first_multicast_lid)
            fail(EINVAL, "not a multicast address");
        if (verb == "attach")
            qp.attachments.insert(group);
        else if (qp.attachments.erase(group) == 0)
            fail(EINVAL, "not attached");
    } else if (verb == "attachments") {
        out << queue_pairs.at(next(in)).attachments.size();
    } else {
        return false;
    }
    return true;
}

bool Commands::run_for_test(const std::string& verb, std::istream& in, std::ostream& out)
{
    if (verb == "refresh") {
        ports.refresh();
    } else if (verb == "reregister") {
        ports.honour_reregister = next<bool>(in);
    } else if (verb == "lose-smps") {
        mads.lost_smp_attribute = next(in);
    } else if (verb == "mix-mtus") {
        ports.mix_mtus = true;
    } else if (verb == "groups") {
        for (const auto& [mgid, mlid] : ports.named(next_word(in)).groups) {
            std::array<char, INET6_ADDRSTRLEN> text;
            out << inet_ntop(AF_INET6, mgid.data(), text.data(), text.size()) << ' ' << mlid << ' ';
        }
    } else if (verb == "listeners") {
        out << queue_pairs.listeners(ports.named(next_word(in)));
    } else if (verb == "traffic") {
        for (const auto& [port, traffic] : tap.traffic) {
            out << port->node << ' ' << traffic.outstanding << ' ' << traffic.most_outstanding;
            for (const auto& [kind, count] : traffic.mads)
                out << ' ' << kind.first << ' ' << kind.second << ' ' << count;
            out << ';';
        }
    } else if (verb == "hold") {
        tap.hold_queries();
    } else if (verb == "release") {
        tap.release_queries();
    } else if (verb == "reset") {
        tap.reset_counts();
    } else if (verb == "fault") {
        tap.faults.emplace(++last_fault, parse_fault(in));
        out << last_fault;
    } else if (verb == "hits" || verb == "waits" || verb == "lift") {
        const auto fault = tap.faults.find(next(in));
        if (fault == tap.faults.end())
            fail(ENOENT, "no such fault");
        if (verb == "waits")
            for (const auto wait : fault->second.waits)
                out << wait.count() << ' ';
        else
            out << fault->second.hits;
        if (verb == "lift")
            tap.faults.erase(fault);
    } else {
        return false;
    }
    return true;
}

// ACTION LEG AMOUNT [KEY VALUE]...
Fault Commands::parse_fault(std::istream& in)
{
    Fault fault;
    fault.action = next_choice<Fault::Action>(
        in, {"drop", "delay", "duplicate", "refuse", "truncate", "queue"});
    fault.leg = next_choice<Leg>(in, {"query", "reply", "report"});
    fault.amount = next(in);
    for (std::string key; in >> key;) {
        if (key == "node")
            fault.port = &ports.named(next_word(in));
        else if (key == "method")
            fault.method = next(in);
        else if (key == "attribute")
            fault.attribute = next(in);
        else if (key == "dgid")
            fault.dgids.insert(next_gid(in));
        else if (key == "dlid")
            fault.dlids.insert(next(in));
        else if (key == "probability")
            fault.probability = std::clamp(next<double>(in), 0.0, 1.0);
        else if (key == "limit")
            fault.limit = next<std::uint64_t>(in);
        else
            fail(EINVAL, "unknown key " + key);
    }
    return fault;
}

} // namespace lab
