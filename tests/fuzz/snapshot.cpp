// SPDX-License-Identifier: MIT
#include "snapshot.hpp"
#include "require.hpp"

using namespace ibr;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Bytes file(data, data + size);
    decode_snapshot(file);

    // A fuzzer would never guess the checksum.
    const uint64_t checksum = snapshot_checksum(file);
    for (int shift = 56; shift >= 0; shift -= 8)
        file.push_back(static_cast<uint8_t>(checksum >> shift));
    const auto decoded = decode_snapshot(file);
    if (const auto* snapshot = std::get_if<Snapshot>(&decoded))
        require(decode_snapshot(encode(*snapshot)) == decoded);
    return 0;
}
