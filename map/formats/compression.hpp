// SPDX-License-Identifier: MIT
// Writes and reads one zstd frame piece by piece, so that a reader needs little memory.
#pragma once

#include "bytes.hpp"

#include <zstd.h>

#include <memory>

namespace ibr::fabric {

class Compressor {
public:
    // The frame follows these bytes.
    explicit Compressor(Bytes start);

    void write(ByteView bytes) { compress(bytes, ZSTD_e_continue); }
    Bytes finish();

private:
    void compress(ByteView bytes, ZSTD_EndDirective directive);

    std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_;
    Bytes output_;
};

// Everything here throws BadFile.
class Decompressor {
public:
    explicit Decompressor(ByteView frame);

    Bytes read(size_t size);
    void expect_end();

private:
    size_t fill(std::span<uint8_t> buffer);

    std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_;
    ZSTD_inBuffer input_;
    bool has_ended_ = false;
};

} // namespace ibr::fabric
