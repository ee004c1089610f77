// SPDX-License-Identifier: MIT
#include "require.hpp"
#include "route_codec.hpp"

using namespace ibr;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const Bytes aligned(data, data + size);
    for (const route::Message& message : route::decode(aligned)) {
        const auto* neighbour = std::get_if<route::Neighbour>(&message.body);
        if (neighbour && neighbour->has_gid())
            require(neighbour->gid && !neighbour->gid.is_multicast());
    }
    return 0;
}
