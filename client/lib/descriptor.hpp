// SPDX-License-Identifier: MIT
// Keeps the library's descriptors away from the numbers of the standard streams.
#pragma once

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace ibr::client {

// A program that closed its standard streams may still print to them, so we must not use 0 to 2.
// This takes what socket() or a similar call returned, and reports failure in the same way.
inline int move_above_stderr(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    if (moved < 0)
        errno = EMFILE;
    return moved;
}

} // namespace ibr::client
