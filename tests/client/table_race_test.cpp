// SPDX-License-Identifier: MIT
// Readers against a writer that rewrites, dies and restarts.
#include "fake_table.hpp"
#include "helpers.hpp"
#include "table_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <fstream>
#include <memory>

using namespace fake;
using ibr::client::DaemonAddress;
using ibr::client::TableReader;
using ibr::table::Answer;
using ibr::table::Key;

namespace {

constexpr uint16_t key_count = 4;
using Words = std::array<uint64_t, sizeof(Answer) / sizeof(uint64_t)>;

// Every word names the key and the edition, so any mixture of two answers shows.
Answer stamped(uint16_t lid, uint64_t edition)
{
    Words words{};
    words.fill(edition << 16 | lid);
    return std::bit_cast<Answer>(words);
}

bool is_sound(const Answer& answer, uint16_t lid, uint64_t oldest_edition)
{
    const uint64_t edition = std::bit_cast<Words>(answer)[0] >> 16;
    return edition >= oldest_edition && same_bytes(answer, stamped(lid, edition));
}

// Each edition puts the keys in other slots.
void fill(ibr::table::Writer& writer, uint64_t edition)
{
    for (uint64_t i = 0; i < key_count; ++i) {
        const auto lid = static_cast<uint16_t>((edition + i) % key_count);
        writer.put(key_for(lid), stamped(lid, edition), never);
    }
}

class Readers {
public:
    explicit Readers(const std::function<bool(const Key&, Answer&)>& find)
    {
        for (uint16_t lid = 0; lid < 2; ++lid)
            threads_.emplace_back([this, find, lid](const std::stop_token& stop) {
                const Key key = key_for(lid);
                for (Answer answer{}; !stop.stop_requested();) {
                    const uint64_t oldest = oldest_edition;
                    if (find(key, answer))
                        (is_sound(answer, lid, oldest) ? hits : wrong)
                            .fetch_add(1, std::memory_order_relaxed);
                }
            });
    }

    std::atomic<uint64_t> oldest_edition = 0; // what came before has been withdrawn
    std::atomic<uint64_t> hits = 0;
    std::atomic<uint64_t> wrong = 0;

private:
    std::vector<std::jthread> threads_;
};

struct Mapped {
    Mapped() { REQUIRE(address.assign(folder.path()) == 0); }

    Folder folder;
    DaemonAddress address;
    TableReader reader;
    Readers readers{[this](const Key& key, Answer& answer) { return reader.find(key, answer); }};
};

} // namespace

// In one mapping, so that ThreadSanitizer sees both sides.
TEST_CASE("readers never see a torn or withdrawn answer", "[races]")
{
    const auto layout = std::make_unique<ibr::table::Layout>();
    ibr::table::Writer writer{*layout, 0, 0};
    writer.renew_lease(never);
    Readers readers{
        [&](const Key& key, Answer& answer) { return ibr::table::find(*layout, key, 1, answer); }};
    const uint64_t end = now() + 1'000'000'000;
    for (uint64_t edition = 1; now() < end || readers.hits + readers.wrong < 1000; ++edition) {
        if (edition % 1000 == 0)
            writer.clear();
        fill(writer, edition);
        readers.oldest_edition = edition;
    }
    CHECK(readers.wrong == 0);
}

TEST_CASE_METHOD(Mapped, "a writer killed in mid-write costs one slot", "[races]")
{
    Table table{folder};
    fill(table.writer, 0);
    table.publish();
    REQUIRE(reader.refresh(address));
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        alarm(patient_ms / 1000 * 2);
        for (uint64_t edition = 1;; ++edition)
            fill(table.writer, edition);
    }
    const bool frozen_in_mid_write = eventually([&] {
        kill(child, SIGSTOP);
        waitpid(child, nullptr, WUNTRACED);
        return std::any_of(table.layout.slots, table.layout.slots + key_count,
                           [](const auto& slot) { return slot.sequence % 2 != 0; }) ||
               kill(child, SIGCONT) != 0;
    });
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    REQUIRE(frozen_in_mid_write);

    int sound = 0;
    for (uint16_t lid = 0; lid < key_count; ++lid)
        if (Answer answer{}; reader.find(key_for(lid), answer))
            sound += is_sound(answer, lid, 0) ? 1 : key_count;
    CHECK(sound == key_count - 1);
    CHECK(readers.wrong == 0);
}

// Every file's slots have the same sequence numbers and generation. The old file's lease is left
// running, so that readers are inside it at the moment it is replaced.
TEST_CASE_METHOD(Mapped, "restarts mix no answers and leak no mappings", "[races]")
{
    for (uint64_t edition = 1; edition <= 100; ++edition) {
        Table table{folder};
        fill(table.writer, edition);
        table.layout.header.retired = 1;
        table.publish();
        REQUIRE(eventually([&] { return reader.refresh(address); }));
        readers.oldest_edition = edition;
    }
    CHECK(eventually([&] { return readers.hits > 0; }));
    CHECK(readers.wrong == 0);

    std::ifstream maps{"/proc/self/maps"};
    int mappings = 0;
    for (std::string line; std::getline(maps, line);)
        mappings += line.find(folder.path()) != std::string::npos ? 1 : 0;
    CHECK(mappings == 1);
}
