// SPDX-License-Identifier: MIT
#include "device_codec.hpp"
#include "kernel_codec.hpp"
#include "require.hpp"

using namespace ibr;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const Bytes aligned(data, data + size);
    for (const kernel::Request& request : kernel::decode(aligned)) {
        require(kernel::decode(kernel::encode_refusal(request.ticket)).empty());
        if (const auto* path = std::get_if<kernel::ResolvePath>(&request.body))
            require(path->query.dgid && Path::from_wire(path->query.to_wire()) == path->query);
    }
    std::vector<kernel::Device> devices;
    kernel::decode_devices(aligned, devices);
    for (const kernel::Device& device : devices)
        require(device.name.find('\0') == std::string::npos);
    return 0;
}
