// SPDX-License-Identifier: MIT
// Remembers across a restart of the publisher which contents of its files one OpenSM has loaded.
#pragma once

#include "fabric/lease.hpp"
#include "file_reader.hpp"

namespace ibr::opensm {

enum class Vouch {
    none,
    alike, // it may have loaded other contents, but none that call for more caution
    loaded,
};

// Nothing here throws. A file that is missing or damaged vouches for nothing.
class StateFile {
public:
    struct Entry {
        FileName file;
        fabric::Hash digest{};
        // Without it, a file could be edited, loaded and put back while no publisher runs.
        Time changed;
        Vouch vouch{};
    };

    StateFile(std::string path, const Process& process);

    // By the file as it was when this object was made.
    [[nodiscard]] Vouch vouch_for(const FileName& file, const fabric::Hash& digest,
                                  Time changed) const;
    // Writes only if the entries have changed.
    void save(const std::vector<Entry>& entries);

private:
    [[nodiscard]] std::string line_for(const Entry& entry) const;

    std::string path_;
    std::string process_;
    std::string found_;
    std::string saved_;
};

fabric::Hash digest_of(std::string_view text);

} // namespace ibr::opensm
