// SPDX-License-Identifier: MIT
// Fuzzes a survey's way from the SA's records to the map and its witnesses.
#include "difference.hpp"
#include "require.hpp"
#include "witnesses.hpp"

using namespace ibr;
using namespace ibr::fabric;

namespace {

// A record that is cut short is filled with zeros.
template <typename Record>
Record take_record(ByteView& input)
{
    const auto bytes = read_wire<std::array<uint8_t, Record::size>>(input);
    input = input.subspan(std::min(input.size(), Record::size));
    return Record::decode(bytes);
}

// Each record follows one byte that gives its kind.
Inventory inventory_from(ByteView input)
{
    SubnetRecords records;
    std::vector<ForwardingRecord> forwarding;
    while (!input.empty()) {
        const int kind = input.front() % 6;
        input = input.subspan(1);
        if (kind == 0)
            records.nodes.push_back(take_record<NodeRecord>(input));
        else if (kind == 1)
            records.ports.push_back(take_record<PortInfoRecord>(input));
        else if (kind == 2)
            records.links.push_back(take_record<LinkRecord>(input));
        else if (kind == 3)
            records.pkeys.push_back(take_record<PkeyTableRecord>(input));
        else if (kind == 4)
            forwarding.push_back(take_record<ForwardingRecord>(input));
        else
            take_record<SmInfoRecord>(input);
    }
    Inventory inventory = take_inventory(records);
    for (const ForwardingRecord& record : forwarding)
        if (const auto found = inventory.find(record.lid); found != inventory.end())
            found->second.add_forwarding(record);
    return inventory;
}

Survey survey_from(ByteView input)
{
    Layout layout = lay_out(inventory_from(input), Gid::link_local_prefix);
    require(layout.map.directory.index_lids());
    Survey survey{.legend = layout.legend, .witnesses = choose_witnesses(layout.map)};
    // Each group gets an answer of its own, so that a lookup shows which group it has used.
    unsigned number = 0;
    for (const auto& [group, witness] : survey.witnesses)
        layout.map.directory.answers[group] = {.rate = static_cast<uint8_t>(++number)};
    survey.map = std::make_shared<const Map>(std::move(layout.map));
    return survey;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const Survey survey = survey_from({data, size});
    const Directory& directory = survey.map->directory;
    for (const auto& [group, witness] : survey.witnesses) {
        const auto path = MapView(survey.map, *directory.find(witness.slid)).find(witness);
        require(path && path->rate == directory.answers.at(group).rate);
    }

    const Difference none = difference_between(survey, survey);
    require(none.ports.empty() && !none.everything);
    const Survey part = survey_from({data, size - size / 8});
    require(difference_between(survey, part).ports == difference_between(part, survey).ports);
    return 0;
}
