// SPDX-License-Identifier: MIT
// The `env` command: it turns a path into the variables of UCX or NCCL, which never ask the SA.
#include "destinations.hpp"
#include "formatting.hpp"
#include "library.hpp"
#include "local_ports.hpp"

#include <set>

namespace ibr::cli {
namespace {

struct Variable {
    std::string name;
    std::string value;
    JSON_FIELDS(name, value)

    bool operator==(const Variable&) const = default;
};

struct EnvReport {
    std::vector<Variable> variables;
    std::vector<std::string> warnings;
    JSON_FIELDS(variables, warnings)
};

struct PeerPath {
    std::string peer;
    Path path;
};

// How verbs name the start of a path.
struct VerbsStart {
    std::string port;
    unsigned pkey_index = 0;
    unsigned gid_index = 0;
};

VerbsStart verbs_start_of(const Path& path)
{
    const LocalEnd end = local_end_of(path);
    if (!end.device || !end.port_number || !end.pkey_index || !end.gid_index)
        throw Failure(Exit::failure, "no_adapter",
                      fmt::format("no port with GID {} and P_Key {} is visible here",
                                  to_string(path.sgid), to_string(path.pkey)));
    return {fmt::format("{}:{}", *end.device, *end.port_number), *end.pkey_index, *end.gid_index};
}

// A variable is left out where UCX's own choice is right, and may be better.
std::vector<Variable> ucx_variables(const Path& path, unsigned mtu)
{
    const VerbsStart start = verbs_start_of(path);
    std::vector<Variable> variables{
        {"UCX_NET_DEVICES", start.port},
        // UCX refuses a P_Key that has the membership bit.
        {"UCX_IB_PKEY", to_string(Pkey{path.pkey.partition()})},
        {"UCX_IB_SL", std::to_string(path.sl)},
    };
    if (mtu < 512)
        throw Failure(Exit::failure, "unsupported_path",
                      fmt::format("the path's MTU is {}, and UCX needs at least 512", mtu));
    // The largest MTU limits nothing, and on some adapters UCX knows a smaller one to be faster.
    if (mtu < 4096)
        variables.push_back({"UCX_IB_PATH_MTU", std::to_string(mtu)});
    // By itself UCX takes the first GID, or the one with a floating LID.
    if (start.gid_index != 0)
        variables.push_back({"UCX_IB_GID_INDEX", std::to_string(start.gid_index)});
    // Only a packet with a GRH has a traffic class.
    if (path.hop_limit > 1) {
        variables.push_back({"UCX_IB_IS_GLOBAL", "y"});
        variables.push_back({"UCX_IB_TRAFFIC_CLASS", std::to_string(path.traffic_class)});
    }
    return variables;
}

// NCCL has no variable for the MTU, and uses those for the GID index and the traffic class only on
// RoCE.
std::vector<Variable> nccl_variables(const Path& path)
{
    const VerbsStart start = verbs_start_of(path);
    return {
        // Without the sign, mlx5_1 would match mlx5_10 too.
        {"NCCL_IB_HCA", "=" + start.port},
        {"NCCL_IB_PKEY", std::to_string(start.pkey_index)},
        {"NCCL_IB_SL", std::to_string(path.sl)},
    };
}

Path path_or_failure(const std::string& peer, const Answer& answer)
{
    if (answer.problem)
        throw Failure(Exit::failure, answer.problem->code, failure_text(peer, *answer.problem));
    return answer.path;
}

// A job's host list has this node in it, but the path to itself says nothing about the others. It
// counts only if there is no other, and then the SA gives it, because the daemon's ignores QoS.
std::vector<PeerPath> paths_to_peers(Library& library, const std::deque<std::string>& peers)
{
    std::vector<PeerPath> paths;
    PeerPath own;
    for (const std::string& peer : peers) {
        const Path path = path_or_failure(peer, library.resolve(peer, IBRESOLVE_WARM));
        if (path.dgid == path.sgid)
            own = {peer, path};
        else
            paths.push_back({peer, path});
    }
    if (paths.empty())
        paths.push_back({own.peer, path_or_failure(own.peer, library.ask_sa(own.peer, own.path))});
    return paths;
}

// The variables that one list has and the other lacks, such as "UCX_IB_SL=3".
std::string variables_only_in(const std::vector<Variable>& one, const std::vector<Variable>& other)
{
    std::vector<std::string> words;
    for (const Variable& variable : one)
        if (std::ranges::count(other, variable) == 0)
            words.push_back(variable.name + '=' + variable.value);
    return words.empty() ? "the defaults" : join(words, " ");
}

// A process has one value of each variable for all its peers. The smallest MTU suits every path.
std::vector<Variable> common_variables(const std::string& framework,
                                       const std::vector<PeerPath>& paths)
{
    unsigned mtu = 4096;
    for (const auto& [peer, path] : paths)
        mtu = std::min(mtu, mtu_bytes(path.mtu));
    const auto variables_for = [&](const Path& path) {
        return framework == "ucx" ? ucx_variables(path, mtu) : nccl_variables(path);
    };
    std::vector<Variable> first = variables_for(paths.front().path);
    for (const auto& [peer, path] : paths)
        if (const std::vector<Variable> other = variables_for(path); other != first)
            throw Failure(Exit::failure, "paths_differ",
                          fmt::format("no settings suit every peer: {} needs {}, but {} needs {}",
                                      paths.front().peer, variables_only_in(first, other), peer,
                                      variables_only_in(other, first)));
    return first;
}

size_t count_active_ports(Library& library)
{
    std::set<std::pair<Guid, unsigned>> ports;
    for (const EndpointInfo& endpoint : library.endpoints())
        ports.emplace(endpoint.name.device_guid, endpoint.name.port_number);
    return ports.size();
}

std::string shell_quoted(std::string_view text)
{
    std::string quoted = "'";
    for (const char letter : text)
        quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return quoted + "'";
}

} // namespace

Exit env(const Options& options)
{
    const std::deque<std::string> peers = destinations_of(options);
    Library library(options);
    const std::vector<PeerPath> paths = paths_to_peers(library, peers);
    EnvReport report{common_variables(options.framework, paths)};
    if (options.port.empty() && options.source.empty())
        if (const size_t ports = count_active_ports(library); ports > 1)
            report.warnings.push_back(fmt::format(
                "these settings keep a job to {}, one of {} active ports; --port picks the rail",
                verbs_start_of(paths.front().path).port, ports));

    for (const std::string& warning : report.warnings)
        complain("warning: " + warning);
    if (options.json)
        print_json(report);
    else
        for (const auto& [name, value] : report.variables)
            print_line(fmt::format("export {}={}", name, shell_quoted(value)));
    return Exit::success;
}

} // namespace ibr::cli
