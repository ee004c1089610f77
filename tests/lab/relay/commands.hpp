// SPDX-License-Identifier: MIT
// The text commands of the relay's socket, for the stand-in and for the Python rig.
#pragma once

#include "mad_layer.hpp"
#include "queue_pairs.hpp"

#include <iosfwd>

namespace lab {

struct Commands {
    Ports& ports;
    SaTap& tap;
    MadLayer& mads;
    QueuePairs& queue_pairs;
    unsigned last_fault = 0;

    // Runs the first line of the input, if it is complete, and returns its length.
    std::size_t take_line(Connection& connection, View input);

private:
    bool run_for_node(const std::string& verb, Connection& connection, std::istream& in,
                      std::ostream& out);
    bool run_for_test(const std::string& verb, std::istream& in, std::ostream& out);
    Fault parse_fault(std::istream& in);
};

} // namespace lab
