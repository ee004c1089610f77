// SPDX-License-Identifier: MIT
// Creates files atomically, reads them with a limit on their size, and locks the runtime folder.
#pragma once

#include "bytes.hpp"
#include "fd.hpp"

#include <sys/types.h>

#include <optional>
#include <string_view>

namespace ibr {

// A file that is written under a temporary name, and renamed by commit(). Everything in this header
// throws std::system_error if a system call fails.
class NewFile {
public:
    NewFile(std::string path, mode_t mode);
    NewFile(const NewFile&) = delete;
    NewFile& operator=(const NewFile&) = delete;
    ~NewFile();

    [[nodiscard]] int fd() const { return fd_.get(); }
    void write(ByteView bytes);
    Fd commit();

private:
    std::string path_;
    std::string temporary_path_;
    Fd fd_;
};

// Readers see the old contents or the new, and never a part.
void replace_file(const std::string& path, ByteView contents, mode_t mode = 0644);
void replace_file(const std::string& path, std::string_view text, mode_t mode = 0644);

// A small file that exists for as long as this object does.
class PublishedFile {
public:
    PublishedFile(std::string path, std::string_view text);
    PublishedFile(const PublishedFile&) = delete;
    PublishedFile& operator=(const PublishedFile&) = delete;
    ~PublishedFile();

private:
    std::string path_;
};

// Returns nothing if there is no such file.
std::optional<Bytes> read_file(const std::string& path, size_t max_size);

// Creates the folder if it is missing, and locks it. If another process holds the lock, the error
// names that process.
Fd lock_folder(const std::string& folder, std::string_view program);

} // namespace ibr
