// SPDX-License-Identifier: MIT
// Ed25519 signatures and SHA-256, from libsodium.
#pragma once

#include "bytes.hpp"
#include "fabric/lease.hpp"

namespace ibr::fabric {

using Signature = std::array<uint8_t, 64>;

// It holds the 32 random bytes that RFC 8032 calls the private key.
struct PrivateKey {
    std::array<uint8_t, 32> seed{};

    static PrivateKey generate();
    [[nodiscard]] PublicKey public_key() const;
    [[nodiscard]] Signature sign(ByteView message) const;
};

bool is_signed_by(const PublicKey& key, ByteView message, const Signature& signature);

Hash hash_of(ByteView bytes);

} // namespace ibr::fabric
