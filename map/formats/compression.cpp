// SPDX-License-Identifier: MIT
// The calls into zstd.
#include "compression.hpp"

#include "file_header.hpp"

#include <array>

namespace ibr::fabric {
namespace {

// A reader needs a window of 1 MiB, which holds twenty rows of routes of a full subnet.
constexpr int window_log = 20;
constexpr int compression_level = 12;

size_t unless_zstd_failed(size_t result)
{
    if (ZSTD_isError(result))
        throw BadFile(fmt::format("zstd refuses it: {}", ZSTD_getErrorName(result)));
    return result;
}

} // namespace

Compressor::Compressor(Bytes start)
    : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), output_(std::move(start))
{
    if (!context_)
        throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, window_log);
}

void Compressor::compress(ByteView bytes, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input{bytes.data(), bytes.size()};
    for (bool is_done = false; !is_done;) {
        const size_t used = output_.size();
        output_.resize(used + ZSTD_CStreamOutSize());
        ZSTD_outBuffer output{output_.data(), output_.size(), used};
        const size_t left =
            unless_zstd_failed(ZSTD_compressStream2(context_.get(), &output, &input, directive));
        output_.resize(output.pos);
        is_done = directive == ZSTD_e_end ? left == 0 : input.pos == input.size;
    }
}

Bytes Compressor::finish()
{
    compress({}, ZSTD_e_end);
    return std::move(output_);
}

Decompressor::Decompressor(ByteView frame)
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx), input_{frame.data(), frame.size()}
{
    if (!context_)
        throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, window_log);
}

// Returns how much it has filled, which is less than all only at the end of the frame.
size_t Decompressor::fill(std::span<uint8_t> buffer)
{
    ZSTD_outBuffer output{buffer.data(), buffer.size()};
    while (!has_ended_ && output.pos < output.size) {
        has_ended_ =
            unless_zstd_failed(ZSTD_decompressStream(context_.get(), &output, &input_)) == 0;
        if (!has_ended_ && output.pos < output.size && input_.pos == input_.size)
            throw BadFile("it is cut short");
    }
    return output.pos;
}

Bytes Decompressor::read(size_t size)
{
    Bytes bytes(size);
    if (fill(bytes) < size)
        throw BadFile("it is cut short");
    return bytes;
}

void Decompressor::expect_end()
{
    std::array<uint8_t, 1> more{};
    if (fill(more) != 0 || input_.pos != input_.size)
        throw BadFile("it goes on after its end");
}

} // namespace ibr::fabric
