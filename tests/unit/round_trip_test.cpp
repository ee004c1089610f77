// SPDX-License-Identifier: MIT
// What a codec writes it reads back, for seeded random values.
#include "acm_codec.hpp"
#include "catch.hpp"
#include "peer_codec.hpp"
#include "sa_codec.hpp"
#include "snapshot.hpp"

#include <random>

using namespace ibr;

namespace {

class Random {
public:
    explicit Random(int seed) : engine_(static_cast<uint64_t>(seed)) {}

    template <typename Value>
    Value any()
    {
        Bytes bytes(sizeof(Value));
        for (uint8_t& byte : bytes)
            byte = static_cast<uint8_t>(engine_());
        return read_wire<Value>(bytes);
    }

    size_t below(size_t limit) { return engine_() % limit; }
    bool coin() { return below(2) == 0; }
    Path path() { return Path::from_wire(any<ibv_path_record>()); }

    Address address()
    {
        const auto bytes = any<std::array<uint8_t, 16>>();
        if (coin())
            return coin() ? Address::ipv4(bytes.data()) : Address::ipv6(bytes.data());
        std::string name(1 + below(Address::max_name_length), ' ');
        for (char& c : name)
            c = static_cast<char>('a' + below(26));
        return Address::name(name).value();
    }

    template <typename Make>
    auto several(size_t most, Make make)
    {
        std::vector<decltype(make())> items;
        std::generate_n(std::back_inserter(items), below(most + 1), make);
        return items;
    }

private:
    std::mt19937_64 engine_;
};

template <typename Property>
void for_each_seed(Property property)
{
    for (int seed = 1; seed <= 300; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        property(random);
    }
}

} // namespace

TEST_CASE("a path survives the wire, but for its reserved bits")
{
    for_each_seed([](Random& random) {
        auto wire = random.any<ibv_path_record>();
        const ibv_path_record again = Path::from_wire(wire).to_wire();
        wire.flowlabel_hoplimit &= htobe32(0x0fff'ffff);
        wire.reversible_numpath &= IBV_PATH_RECORD_REVERSIBLE;
        std::memset(wire.reserved, 0, sizeof(wire.reserved));
        CHECK(std::memcmp(&wire, &again, sizeof(wire)) == 0);
    });
}

TEST_CASE("addresses and GIDs survive being printed")
{
    for_each_seed([](Random& random) {
        const Address address = random.address();
        CHECK(Address::parse(to_string(address)) == address);
        const auto gid = random.any<Gid>();
        CHECK(parse_gid(to_string(gid)) == gid);
    });
}

TEST_CASE("an ACM request decodes whatever follows its addresses")
{
    for_each_seed([](Random& random) {
        const Address source = random.address();
        const Address destination = random.address();
        Bytes message;
        append_wire(message, acm::Header{.version = 1, .opcode = 1, .length = 160});
        for (const auto& [flag, address] :
             {std::pair{acm::flag_source, source}, {acm::flag_destination, destination}}) {
            auto record = random.any<acm::Record>();
            record.flags = flag;
            record.type = address.type();
            std::memcpy(record.address, address.bytes().data(),
                        address.bytes().size() + (address.is_name() ? 1 : 0));
            append_wire(message, record);
        }
        REQUIRE(acm::request_length(message) == message.size());
        const auto resolve = std::get<acm::Resolve>(acm::decode(message).body);
        CHECK(resolve.source == source);
        CHECK(resolve.destination == destination);
    });
}

TEST_CASE("a path query, echoed as its reply, is that path")
{
    for_each_seed([](Random& random) {
        const Path path = random.path();
        const auto tid = random.any<sa::Tid>();
        sa::Mad mad = sa::encode(sa::GetPath{{path}}, tid);
        mad[3] |= 0x80;
        const auto reply = std::get<sa::Reply>(sa::decode(mad));
        CHECK(reply.tid == tid);
        CHECK(std::get<std::vector<Path>>(reply.body) == std::vector{path});
    });
}

TEST_CASE("a multicast message survives the wire")
{
    for_each_seed([](Random& random) {
        peer::Message message{.is_answer = random.coin(),
                              .tid = random.any<uint64_t>(),
                              .groups = random.several(6, [&] { return random.any<Gid>(); })};
        if (!message.is_answer)
            message.wanted = random.address();
        if (!message.is_answer && random.coin())
            message.sender = random.address();
        CHECK(peer::decode(peer::encode(message, random.any<Gid>())) == message);
    });
}

TEST_CASE("a snapshot survives its file, and no damaged one opens")
{
    for_each_seed([](Random& random) {
        const auto path = [&] {
            return Snapshot::CachedPath{
                {random.path(), random.coin()}, random.path(), Origin::sa, random.any<Duration>()};
        };
        const auto address = [&] {
            return Snapshot::PeerAddress{random.any<Pkey>(), random.address(), random.any<Gid>(),
                                         random.any<Duration>()};
        };
        const auto port = [&] {
            return Snapshot::Port{{random.several(3, [&] { return random.any<Gid>(); }),
                                   random.several(9, [&] { return random.any<Pkey>(); }),
                                   random.any<Lid>(), random.any<Lid>(), random.any<uint8_t>(),
                                   random.any<uint8_t>()},
                                  random.several(5, path),
                                  random.several(5, address)};
        };
        const Snapshot snapshot{"boot", random.several(3, port)};
        Bytes file = encode(snapshot);
        CHECK(std::get<Snapshot>(decode_snapshot(file)) == snapshot);

        const ByteView cut = ByteView(file).first(random.below(file.size()));
        CHECK(std::holds_alternative<std::string>(decode_snapshot(cut)));
        file[random.below(file.size())] ^= static_cast<uint8_t>(1 << random.below(8));
        CHECK(std::holds_alternative<std::string>(decode_snapshot(file)));
    });
}
