// SPDX-License-Identifier: MIT
// Writes a temporary file, and then gives it its name.
#include "files.hpp"

#include "commands.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace ibr::cli {
namespace {

[[noreturn]] void fail(const std::string& path, int error)
{
    if (error == EEXIST)
        throw Failure(Exit::failure, "file_exists", path + " exists, and is left as it is");
    throw Failure(Exit::failure, "cannot_write",
                  "cannot write " + path + ": " + std::generic_category().message(error));
}

bool write_all(int fd, std::string_view text)
{
    for (ssize_t count = 0; !text.empty(); text.remove_prefix(static_cast<size_t>(count)))
        if (count = write(fd, text.data(), text.size()); count < 0)
            return false;
    return true;
}

// The temporary name ends in six random characters, so a collector of *.prom passes over it.
void publish(const std::string& path, std::string_view text,
             int (*give_name)(const char*, const char*))
{
    std::string temporary = path + ".XXXXXX";
    const int fd = mkstemp(temporary.data());
    if (fd < 0)
        fail(path, errno);
    int error = fchmod(fd, 0644) == 0 && write_all(fd, text) ? 0 : errno;
    if (close(fd) != 0 && error == 0)
        error = errno;
    if (error == 0 && give_name(temporary.c_str(), path.c_str()) != 0)
        error = errno;
    unlink(temporary.c_str());
    if (error != 0)
        fail(path, error);
}

} // namespace

void create_file(const std::string& path, std::string_view text)
{
    publish(path, text, link);
}

void replace_file(const std::string& path, std::string_view text)
{
    // Renaming would put a plain file in the place of /dev/null, or of the link /dev/stdout.
    if (struct stat old{}; lstat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
        throw Failure(Exit::failure, "cannot_write", path + " is not a regular file");
    publish(path, text, std::rename);
}

} // namespace ibr::cli
