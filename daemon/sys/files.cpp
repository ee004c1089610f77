// SPDX-License-Identifier: MIT
// Atomic file creation, bounded reads, and the lock against a second daemon.
#include "files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

namespace ibr {

NewFile::NewFile(std::string path, mode_t mode)
    : path_(std::move(path)), temporary_path_(path_ + ".XXXXXX"),
      fd_(mkostemp(temporary_path_.data(), O_CLOEXEC))
{
    if (!fd_)
        throw_errno("cannot create " + path_);
    fchmod(fd_.get(), mode);
}

NewFile::~NewFile()
{
    if (fd_)
        unlink(temporary_path_.c_str());
}

void NewFile::write(ByteView bytes)
{
    const std::string failure = "cannot write " + path_;
    while (!bytes.empty())
        bytes = bytes.subspan(
            static_cast<size_t>(check(::write(fd_.get(), bytes.data(), bytes.size()), failure)));
}

Fd NewFile::commit()
{
    if (rename(temporary_path_.c_str(), path_.c_str()) != 0)
        throw_errno("cannot create " + path_);
    return std::move(fd_);
}

void replace_file(const std::string& path, ByteView contents, mode_t mode)
{
    NewFile file(path, mode);
    file.write(contents);
    file.commit();
}

void replace_file(const std::string& path, std::string_view text, mode_t mode)
{
    replace_file(path, {reinterpret_cast<const uint8_t*>(text.data()), text.size()}, mode);
}

PublishedFile::PublishedFile(std::string path, std::string_view text) : path_(std::move(path))
{
    replace_file(path_, text);
}

PublishedFile::~PublishedFile()
{
    unlink(path_.c_str());
}

std::optional<Bytes> read_file(const std::string& path, size_t max_size)
{
    const std::string failure = "cannot read " + path;
    const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!fd && errno == ENOENT)
        return std::nullopt;
    check(fd.get(), failure);

    Bytes bytes;
    std::array<uint8_t, 65'536> block{};
    while (const ssize_t size = check(read(fd.get(), block.data(), block.size()), failure)) {
        bytes.insert(bytes.end(), block.begin(), block.begin() + size);
        if (bytes.size() > max_size)
            throw_errno(failure, EFBIG);
    }
    return bytes;
}

Fd lock_folder(const std::string& folder, std::string_view program)
{
    for (size_t end = 0; end != std::string::npos;) {
        end = folder.find('/', end + 1);
        const std::string parent = folder.substr(0, end);
        if (mkdir(parent.c_str(), 0755) != 0 && errno != EEXIST)
            throw_errno("cannot create " + parent);
    }

    const std::string path = folder + "/lock";
    Fd fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (!fd)
        throw_errno("cannot open " + path);
    flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(fd.get(), F_SETLK, &lock) == 0)
        return fd;
    if (errno != EAGAIN && errno != EACCES)
        throw_errno("cannot lock " + path);
    fcntl(fd.get(), F_GETLK, &lock);
    throw std::runtime_error(
        fmt::format("{} is already running: process {} holds {}", program, lock.l_pid, path));
}

} // namespace ibr
