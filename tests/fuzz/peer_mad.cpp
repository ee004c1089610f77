// SPDX-License-Identifier: MIT
#include "peer_codec.hpp"
#include "require.hpp"

using namespace ibr;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    if (const auto message = peer::decode({data, size})) {
        require(message->is_answer != message->wanted.has_value());
        require(peer::decode(peer::encode(*message, {})) == message);
    }
    return 0;
}
