// SPDX-License-Identifier: MIT
// Asks the system resolver on another thread, and tells the core.
#include "system_resolver.hpp"

#include "name_addresses.hpp"

namespace ibr {

void look_up_name(Background& background, Resolver& resolver, const Address& name)
{
    background.run([name] { return node::addresses_of(name); },
                   [&resolver, name](node::NameAddresses result) {
                       resolver.on_name(name, std::move(result));
                   });
}

} // namespace ibr
