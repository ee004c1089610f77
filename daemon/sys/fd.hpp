// SPDX-License-Identifier: MIT
// An owned file descriptor, and helpers that turn errno into exceptions and text.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace ibr {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept
    {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() { reset(); }

    void reset()
    {
        if (fd_ >= 0)
            ::close(std::exchange(fd_, -1));
    }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

[[noreturn]] inline void throw_errno(const std::string& what, int error = errno)
{
    throw std::system_error(error, std::generic_category(), what);
}

// Returns the result of a system call, or throws std::system_error if it is negative.
template <typename Result>
Result check(Result result, const std::string& what)
{
    if (result < 0)
        throw_errno(what);
    return result;
}

inline std::string errno_text(int error = errno)
{
    return std::generic_category().message(error);
}

} // namespace ibr
