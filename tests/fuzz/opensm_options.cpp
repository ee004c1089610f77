// SPDX-License-Identifier: MIT
// Fuzzes the reader of OpenSM's options file.
#include "options_file.hpp"
#include "require.hpp"
#include "words.hpp"

using namespace ibr::opensm;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const std::string text(data, data + size);
    const Options options = read_options(text);
    Options reloaded = options;
    reloaded.reload(options);
    require(reloaded == options && reloaded.means_same_as(options));

    // Wherever a key lands, the names that are published leave it out.
    const std::string key = "0x5ec2e7";
    const Options with_key = read_options(text.substr(0, size / 2) + key + text.substr(size / 2));
    for (const auto& [name, line] : with_key.unknown)
        require(line > 0 && shown_name(name).find(key) == std::string::npos);
    return 0;
}
