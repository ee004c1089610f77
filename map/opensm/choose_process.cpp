// SPDX-License-Identifier: MIT
// Matches processes to a port by the GUID on their command lines or in their options.
#include "choose_process.hpp"

#include "file_reader.hpp"
#include "objection.hpp"
#include "options_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace ibr::opensm {
namespace {

std::vector<FileName> options_files_of(const Process& process, const WatchOptions& options)
{
    return file_names(FileRole::options, process.command_line.options_file.value_or(""),
                      options.default_folders);
}

bool uses_config_file(const Process& process, const WatchOptions& options)
{
    namespace fs = std::filesystem;
    return std::ranges::any_of(options_files_of(process, options), [&](const FileName& file) {
        std::error_code error;
        return fs::path(file.path).lexically_normal() ==
                   fs::absolute(options.config_file, error).lexically_normal() ||
               (file.path.starts_with('/') &&
                fs::equivalent(file.path, options.config_file, error));
    });
}

// Zero stands for a port that is not named, or whose name cannot be read.
std::set<uint64_t> possible_guids(const Process& process, const WatchOptions& options)
{
    if (process.command_line.guid)
        return {*process.command_line.guid};
    std::set<uint64_t> guids;
    for (const FileName& file : options_files_of(process, options)) {
        try {
            require_shared(file, process);
            const auto sighting = FileReader(file).read_if_changed();
            if (sighting && sighting->text)
                guids.insert(read_options(*sighting->text).guid);
        } catch (const Objection&) {
            guids.insert(0);
        }
    }
    if (guids.empty())
        guids.insert(0);
    return guids;
}

} // namespace

Process choose_process(Guid port, const WatchOptions& options)
{
    std::vector<Process> on_port;
    std::vector<Process> on_any_port;
    for (const Process& process : running_opensms(options.proc_folder)) {
        if (!options.config_file.empty() && !uses_config_file(process, options))
            continue;
        const std::set<uint64_t> guids = possible_guids(process, options);
        if (guids.contains(raw(port)))
            on_port.push_back(process);
        else if (guids.contains(0))
            on_any_port.push_back(process);
    }

    const std::vector<Process>& found = on_port.empty() ? on_any_port : on_port;
    if (found.empty() && options.config_file.empty())
        throw Objection(fmt::format("No OpenSM runs on this host for port {}. Run the publisher "
                                    "beside OpenSM, where it can see OpenSM's process.",
                                    to_string(port)));
    if (found.empty())
        throw Objection(fmt::format("No OpenSM runs for port {} with the options file {}. Give "
                                    "OpenSM's -F and --opensm-config the same absolute path.",
                                    to_string(port), options.config_file));
    if (found.size() > 1)
        throw Objection(
            fmt::format("{} OpenSMs may be the one for port {}. Start each with its own "
                        "--guid, or name the right one's options file with "
                        "--opensm-config FILE.",
                        found.size(), to_string(port)));
    if (!found.front().shares("/"))
        throw Objection("OpenSM has another root file system, as in a container, so its files "
                        "cannot be read. Run the publisher in the same container.");
    return found.front();
}

} // namespace ibr::opensm
