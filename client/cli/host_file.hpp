// SPDX-License-Identifier: MIT
// Finds the hosts in the files of MPI launchers and batch systems. One grammar reads them all:
//
//   Open MPI      user@n1 slots = 2 max_slots=4    ^n2    rank 0=n1 slot=0:0-3    // comment
//   MPICH, Intel  n1:2 ifhn=n1-ib binding=map=0,1;domain=2
//   LSF           n1 4 n2 4    4*n1:4*n2    n1 0,1,2 0 1
//   PBS, Torque   n1/0*4+n2/0-3,5    n1 np=4 bigmem
//   Grid Engine   n1 4 all.q@n1 UNDEFINED
//   Slurm         n[1-2]*4
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibr::cli {

struct HostMention {
    std::string pattern; // it may have brackets, and has not been checked
    bool is_excluded = false;
};

// Whether the word is a number or a set of CPUs, such as 4, 4.0, 0-3 or 1:0-2.
bool looks_like_count(std::string_view word);

// Its functions throw Failure for what it does not know, or could read in two ways.
class HostFileParser {
public:
    // Give it every line in order, because a /* comment */ may span several.
    std::string without_comments(std::string_view line);
    // The line must have no comments.
    std::vector<HostMention> parse(std::string_view line);
    // Call this at the end of each input.
    void finish();

private:
    bool is_in_comment_ = false;
    bool has_name_ = false;
    std::string number_as_host_;
};

} // namespace ibr::cli
