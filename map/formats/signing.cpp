// SPDX-License-Identifier: MIT
// The calls into libsodium.
#include "signing.hpp"

#include <sodium.h>

#include <stdexcept>

namespace ibr::fabric {
namespace {

// This waits for the kernel's random numbers, so a daemon without a map never calls it.
void start_sodium()
{
    if (sodium_init() < 0)
        throw std::runtime_error("libsodium does not start");
}

struct KeyPair {
    explicit KeyPair(const PrivateKey& key)
    {
        start_sodium();
        crypto_sign_ed25519_seed_keypair(public_key.data(), secret.data(), key.seed.data());
    }

    PublicKey public_key{};
    std::array<uint8_t, crypto_sign_ed25519_SECRETKEYBYTES> secret{};
};

} // namespace

PrivateKey PrivateKey::generate()
{
    start_sodium();
    PrivateKey key;
    randombytes_buf(key.seed.data(), key.seed.size());
    return key;
}

PublicKey PrivateKey::public_key() const
{
    return KeyPair(*this).public_key;
}

Signature PrivateKey::sign(ByteView message) const
{
    Signature signature{};
    crypto_sign_ed25519_detached(signature.data(), nullptr, message.data(), message.size(),
                                 KeyPair(*this).secret.data());
    return signature;
}

bool is_signed_by(const PublicKey& key, ByteView message, const Signature& signature)
{
    start_sodium();
    return crypto_sign_ed25519_verify_detached(signature.data(), message.data(), message.size(),
                                               key.data()) == 0;
}

Hash hash_of(ByteView bytes)
{
    start_sodium();
    Hash hash{};
    crypto_hash_sha256(hash.data(), bytes.data(), bytes.size());
    return hash;
}

} // namespace ibr::fabric
