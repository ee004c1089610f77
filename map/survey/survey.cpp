// SPDX-License-Identifier: MIT
// Reads the SA's records, lays out the map, and asks for each witness's path.
#include "survey.hpp"

#include "forwarding_reader.hpp"
#include "signing.hpp"
#include "witnesses.hpp"

#include <fmt/format.h>

namespace ibr::fabric {
namespace {

// The key goes only where it is needed. With it, a PortInfoRecord would hold the port's M_Key.
SubnetRecords read_records(SaReader& sa, const SurveyOptions& options)
{
    SubnetRecords records;
    records.nodes = sa.records<NodeRecord>();
    options.meanwhile();
    records.ports = sa.records<PortInfoRecord>();
    options.meanwhile();
    records.links = sa.records<LinkRecord>();
    options.meanwhile();
    // Port 0 leaves out the external ports of switches. OpenSM ignores it for other nodes.
    if (options.sa_key)
        records.pkeys = sa.records<PkeyTableRecord>(
            {.components = PkeyTableRecord::port_component, .key = *options.sa_key});
    return records;
}

// One switch at a time, so that no query holds the SA for long.
void read_forwarding(SaReader& sa, const SurveyOptions& options, Inventory& inventory,
                     Survey& survey)
{
    ForwardingReader reader(sa, inventory);
    Bytes hashes;
    for (auto& [lid, station] : inventory) {
        if (!station.is_switch)
            continue;
        options.meanwhile();
        for (const ForwardingRecord& record : reader.read(station.guid, lid))
            if (record.lid == lid)
                station.add_forwarding(record);
        append_wire(hashes, hash_of(station.forwarding));
        ++survey.switches;
    }
    survey.forwarding = hash_of(hashes);
}

Layout read_layout(SaReader& sa, const SurveyOptions& options, Survey& survey)
{
    const SubnetRecords records = read_records(sa, options);
    survey.physical_ports = records.ports.size();
    Inventory inventory = take_inventory(records);
    if (!inventory.contains(sa.port().lid))
        throw SaFailure("the SA's records lack our own port");
    // OpenSM may restart so quickly that no query fails. Only a failure makes us read the port
    // again.
    for (const PortInfoRecord& info : records.ports)
        if (info.lid == sa.port().lid && info.port == sa.port().number &&
            info.subnet_prefix != sa.port().gid().prefix)
            throw SaFailure("the subnet has a new prefix");
    read_forwarding(sa, options, inventory, survey);
    return lay_out(inventory, sa.port().gid().prefix);
}

} // namespace

Survey take_survey(SaReader& sa, const SurveyOptions& options)
{
    Survey survey{.has_qos = sa.has_qos()};
    Layout layout = read_layout(sa, options, survey);
    options.meanwhile();
    survey.witnesses = choose_witnesses(layout.map);
    for (const auto& [group, witness] : survey.witnesses) {
        options.meanwhile();
        const std::optional<Path> path = sa.path(witness);
        const std::optional<GroupAnswer> answer = path ? answer_from(witness, *path) : std::nullopt;
        if (answer && (options.dropped_sls >> answer->sl & 1) == 0)
            layout.map.directory.answers.emplace(group, *answer);
    }

    if (!options.sa_key)
        survey.objection = "the SA does not accept our key, without which it hides the partitions; "
                           "give the key with --sa-key-file";
    else if (survey.witnesses.size() == max_witnesses)
        survey.objection = fmt::format(
            "the partitions and kinds of link make {} or more groups of paths", max_witnesses);
    else if (layout.map.directory.answers.empty())
        survey.objection = "the SA gives no path that a map can describe";
    survey.map = std::make_shared<const Map>(std::move(layout.map));
    survey.legend = std::move(layout.legend);
    return survey;
}

Map without_paths(const Map& map)
{
    Map bare{map.directory};
    bare.directory.answers.clear();
    bare.directory.leaf_count = 0;
    for (MapPort& port : bare.directory.ports) {
        port.leaf = no_leaf;
        port.link = 0;
    }
    return bare;
}

} // namespace ibr::fabric
