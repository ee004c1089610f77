// SPDX-License-Identifier: MIT
// Tests the files of the lease and the map.
#include "compression.hpp"
#include "config_support.hpp"
#include "hex.hpp"
#include "lease_file.hpp"
#include "map_file.hpp"
#include "map_support.hpp"

namespace ibr::fabric {
namespace {

constexpr PrivateKey sample_key{sample_seed};

Bytes stored_file(const std::string& name)
{
    std::ifstream file(SOURCE_DIR "/tests/unit/" + name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

template <typename Call>
config::Message refusal_by(Call call)
{
    try {
        call();
    } catch (const BadFile& error) {
        return {error.what()};
    }
    return {"(accepted)"};
}

Lease checked_lease(ByteView file)
{
    return decode_lease(file, std::vector<PublicKey>{sample_key.public_key()});
}

config::Message lease_refusal(ByteView file)
{
    return refusal_by([&] { checked_lease(file); });
}

// The daemon's reader and the tools' must refuse alike.
config::Message map_refusal(ByteView file)
{
    config::Message message = refusal_by([&] { decode_map(file); });
    CHECK(refusal_by([&] { decode_map_views(file, std::array{guid_at(10)}); }).text ==
          message.text);
    return message;
}

Bytes map_file_of(std::initializer_list<Bytes> parts)
{
    serial::Writer header;
    map_header.write(header);
    Compressor out(header.take());
    for (const Bytes& part : parts)
        out.write(part);
    return out.finish();
}

TEST_CASE("signatures are Ed25519 and hashes are SHA-256")
{
    // The first test vector of RFC 8032, and the hash of no bytes.
    const PrivateKey key{read_wire<Hash>(
        from_hex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60"))};
    CHECK(to_hex(key.public_key()) ==
          "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a");
    CHECK(map_file_name(hash_of({})) ==
          "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855.map");
}

TEST_CASE("a lease of format 1 is still read and written")
{
    CHECK(checked_lease(stored_file("lease-format-1")) == sample_lease());
    CHECK(encode_lease(sample_lease(), sample_key) == stored_file("lease-format-1"));
}

TEST_CASE("the largest lease fits in its file")
{
    Lease lease = sample_lease();
    lease.withheld = std::string(2'000, 'x');
    lease.named.service_ids.resize(NamedByQos::max_ranges);
    lease.named.qos_classes.resize(NamedByQos::max_ranges);
    for (uint16_t lid = 100; lease.changed_ports.size() < Lease::max_changed_ports; ++lid)
        lease.changed_ports.push_back({guid_at(lid)});
    const Lease read = checked_lease(encode_lease(lease, sample_key));
    lease.withheld.resize(1'000);
    CHECK(read == lease);
}

TEST_CASE("a lease's reason cannot act on a terminal")
{
    Lease lease = sample_lease();
    lease.withheld = "a\n\x1b";
    CHECK(checked_lease(encode_lease(lease, sample_key)).withheld == "a\\x0a\\x1b");

    Bytes file = stored_file("lease-format-1");
    file.at(103) = '\n';
    CHECK(refusal_by([&] { decode_lease_without_checking(file); }) == "malformed");
}

TEST_CASE("a lease is refused if it is cut anywhere, or any bit is flipped")
{
    Bytes file = encode_lease(sample_lease(), sample_key);
    for (size_t size = 0; size < file.size(); ++size) {
        const ByteView part = ByteView(file).first(size);
        REQUIRE_THROWS_AS(checked_lease(part), BadFile);
        REQUIRE_THROWS_AS(decode_lease_without_checking(part), BadFile);
    }
    for (size_t bit = 0; bit < 8 * file.size(); ++bit) {
        file[bit / 8] ^= 1 << bit % 8;
        REQUIRE_THROWS_AS(checked_lease(file), BadFile);
        file[bit / 8] ^= 1 << bit % 8;
    }
}

TEST_CASE("a lease needs the signature of one of the keys")
{
    const Bytes file = encode_lease(sample_lease(), sample_key);
    const PublicKey other = PrivateKey::generate().public_key();
    CHECK(decode_lease(file, std::array{other, sample_key.public_key()}) == sample_lease());
    CHECK(refusal_by([&] { decode_lease(file, std::vector<PublicKey>{other}); }) == "another key");
    CHECK(refusal_by([&] { decode_lease(file, {}); }) == "another key");
}

TEST_CASE("a signed lease with impossible values is refused")
{
    using namespace std::chrono_literals;
    Lease lease = sample_lease();
    SECTION("too short")
    {
        lease.duration = 999ms;
    }
    SECTION("too long")
    {
        lease.duration = 600'001ms;
    }
    SECTION("before 1970")
    {
        lease.changed_at = WallTime{-1ms};
    }
    SECTION("too late")
    {
        lease.agreed_at = WallTime::max();
    }
    SECTION("a range that runs backwards")
    {
        lease.named.qos_classes = {{2, 1}};
    }
    SECTION("a port twice")
    {
        lease.changed_ports.push_back(lease.changed_ports.back());
    }
    CHECK(lease_refusal(encode_lease(lease, sample_key)) == "malformed");
}

TEST_CASE("a file of another kind, version or size is refused by name")
{
    Bytes lease = stored_file("lease-format-1");
    Bytes map = stored_file("map-format-1");
    CHECK(lease_refusal(map) == "not a lease");
    CHECK(map_refusal(lease) == "not a fabric map");
    lease.at(11) = map.at(11) = 2;
    CHECK(lease_refusal(lease) == "it has format 2, and this program knows format 1");
    CHECK(map_refusal(map) == "it has format 2, and this program knows format 1");
    lease.resize(8'193);
    map.resize((16 << 20) + 1);
    CHECK(lease_refusal(lease) == "larger than a lease may be");
    CHECK(map_refusal(map) == "larger than a fabric map may be");
}

TEST_CASE("a map of format 1 is still read, and so is a new one")
{
    const TestSubnet subnet = mixed_tree();
    const Bytes file =
        GENERATE(true, false) ? stored_file("map-format-1") : encode_map(*subnet.survey().map);
    const auto views =
        decode_map_views(file, std::array{guid_at(10), guid_at(11), guid_at(20), guid_at(21),
                                          guid_at(30), guid_at(31), guid_at(40), guid_at(99)});
    CHECK(views.size() == 7);
    for (const PathQuery& query : subnet.all_queries())
        REQUIRE(views.at(query.sgid.guid).find(query) == subnet.sa_path(query));
}

TEST_CASE("a map's directory survives its file, with or without paths")
{
    const Map map = *mixed_tree().survey().map;
    CHECK(decode_map(encode_map(map)).directory == map.directory);
    CHECK(decode_map(encode_map(without_paths(map))).directory == without_paths(map).directory);
}

TEST_CASE("a map is refused if it is cut, lengthened or not the lease's")
{
    Bytes file = stored_file("map-format-1");
    const Hash hash = hash_of(file);
    CHECK_NOTHROW(check_map_hash(file, hash));
    for (size_t size = 0; size < file.size(); ++size)
        REQUIRE_THROWS_AS(decode_map(ByteView(file).first(size)), BadFile);
    file.push_back(0);
    CHECK(map_refusal(file) == "goes on after its end");
    CHECK(refusal_by([&] { check_map_hash(file, hash); }) == "hash");
}

TEST_CASE("a map with impossible values is refused")
{
    Map map = *mixed_tree().survey().map;
    Directory& directory = map.directory;
    MapPort& port = directory.ports.back();
    SECTION("a GUID twice")
    {
        port.guid = directory.ports.front().guid;
    }
    SECTION("a LID twice")
    {
        port.lid = Lid{28};
    }
    SECTION("no LID")
    {
        port.lid = Lid{};
    }
    SECTION("a multicast LID")
    {
        port.lid = Lid{0xbffe};
    }
    SECTION("LMC")
    {
        port.lmc = 8;
    }
    SECTION("leaf")
    {
        port.leaf = directory.leaf_count;
    }
    SECTION("set of P_Keys")
    {
        port.pkey_set = 99;
    }
    SECTION("unsorted P_Keys")
    {
        directory.pkey_sets.push_back({{2}, {1}});
    }
    SECTION("SL")
    {
        directory.answers.begin()->second.sl = 16;
    }
    SECTION("MTU")
    {
        directory.answers.begin()->second.mtu = 0x86;
    }
    SECTION("an answer for no route")
    {
        directory.answers[{}] = {.mtu = 0x85};
    }
    CHECK(map_refusal(encode_map(map)) == "malformed");
}

TEST_CASE("a small file cannot make a reader unpack much")
{
    CHECK(map_refusal(map_file_of({from_hex("00800001")})) == "directory is larger");

    // One port with the highest LID, and no leaf or 65,534 of them, which would need 3 GB.
    const auto directory = [](const std::string& leaves) {
        return from_hex("0000002a fec0000000000000" + leaves +
                        "00000001 00000000 00000001 0000000000000001 bfff ffff 00000000 00000000");
    };
    CHECK(map_refusal(map_file_of({directory("0000")})) == "(accepted)");
    CHECK(map_refusal(map_file_of({directory("fffe")})) == "malformed");
    CHECK(map_refusal(map_file_of({directory("0000"), Bytes(4 << 20)})) == "goes on after its end");

    Bytes wide_window = map_file_of({directory("0000")});
    wide_window.at(FileHeader::size + 5) = 0x58; // 2 MiB
    CHECK(map_refusal(wide_window) == "zstd refuses it");
}

} // namespace
} // namespace ibr::fabric
