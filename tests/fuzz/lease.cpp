// SPDX-License-Identifier: MIT
// Fuzzes the reader of leases, also past the signature.
#include "lease_file.hpp"
#include "require.hpp"

using namespace ibr;
using namespace ibr::fabric;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    static const PrivateKey key{{0xf0}};
    static const std::vector<PublicKey> keys = {key.public_key()};
    const ByteView file(data, size);
    try {
        decode_lease(file, keys);
        require(false); // no input is signed with this key
    } catch (const BadFile&) {
    }

    Lease lease;
    try {
        lease = decode_lease_without_checking(file);
    } catch (const BadFile&) {
        return 0;
    }
    require(decode_lease(encode_lease(lease, key), keys) == lease);
    for (const ChangedPort& port : lease.changed_ports)
        require(lease.find(port.guid) == &port);

    const NamedByQos before = lease.named;
    lease.named.normalise();
    require(lease.named.service_ids.size() <= NamedByQos::max_ranges);
    for (const Range& range : before.service_ids)
        for (const uint64_t id : {range.first, range.last})
            require(id == 0 || lease.named.covers({{.service_id = id}}));
    return 0;
}
