// SPDX-License-Identifier: MIT
// Reads one of OpenSM's files whenever it may have changed, and tells when it last did.
#pragma once

#include "processes.hpp"

#include <array>

namespace ibr::opensm {

enum class FileRole { options, policy, partitions };

struct FileName {
    FileRole role{};
    std::string path;
    bool is_default = false; // so this build of OpenSM may never look there

    // The path for an objection. Two lines that have run together can put a key after it.
    [[nodiscard]] std::string shown() const;
};

// The named file or, if the name is empty, each file that could be the default.
std::vector<FileName> file_names(FileRole role, const std::string& named,
                                 const std::vector<std::string>& default_folders);

// Throws Objection if the name may lead OpenSM to another file than it leads us.
void require_shared(const FileName& file, const Process& process);

struct Sighting {
    std::optional<std::string> text; // nothing if the file is missing
    Time changed;                    // it has been like this since then, or for longer
};

class FileReader {
public:
    explicit FileReader(FileName name) : name_(std::move(name)) {}

    [[nodiscard]] const FileName& name() const { return name_; }

    // Returns nothing if the file is surely as the last call found it. Throws Objection.
    std::optional<Sighting> read_if_changed();

private:
    FileName name_;
    std::optional<std::array<uint64_t, 4>> stamp_;
};

} // namespace ibr::opensm
