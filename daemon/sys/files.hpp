// SPDX-License-Identifier: MIT
#pragma once

#include "bytes.hpp"
#include "fd.hpp"

#include <sys/types.h>

#include <optional>
#include <string_view>

namespace ibr {

// A file that takes its name only when it is complete. All of these throw std::system_error.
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
    std::string draft_;
    Fd fd_;
};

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

// Nothing if there is no such file.
std::optional<Bytes> read_file(const std::string& path, size_t max_size);

// Makes the folder if need be and locks it, or throws an error that names the holder.
Fd lock_folder(const std::string& folder);

} // namespace ibr
