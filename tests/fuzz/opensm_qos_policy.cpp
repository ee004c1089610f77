// SPDX-License-Identifier: MIT
// Fuzzes the reader of OpenSM's QoS policy.
#include "qos_policy.hpp"
#include "require.hpp"

using namespace ibr;
using namespace ibr::opensm;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const std::string text(data, data + size);
    const QosPolicy policy = read_qos_policy(text);
    for (const auto* ranges : {&policy.named.service_ids, &policy.named.qos_classes}) {
        require(ranges->size() <= fabric::NamedByQos::max_ranges);
        for (const fabric::Range& range : *ranges)
            require(range.first <= range.last);
    }

    // Nothing that comes before a rule can hide it.
    const QosPolicy longer =
        read_qos_policy(text + "\nqos-ulps\nany, target-port-guid 0x1 : 1\nend-qos-ulps\n");
    require(longer.ports_line != 0 || longer.unclear_line != 0);
    return 0;
}
