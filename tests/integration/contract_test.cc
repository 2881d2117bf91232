// What SQLite and PostgreSQL, and a folder and S3, must each do alike.
#include <fmt/format.h>

#include <set>

#include "server/base/parallel.h"
#include "server/pool/catalogue_copy.h"
#include "server/store/sqlite.h"
#include "tests/integration/backends.h"

namespace kernwire::server {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

const std::string kAwkward = "it's \"$1\" ?2 \\x41 ; -- % é 😀\n";

class CatalogueContract : public OnBothBackends {
 protected:
  Catalogue& catalogue() { return store_->catalogue(); }

  SourceRecord add(SessionRecord session, const std::string& host = "node1") {
    if (session.owner.empty()) session.owner = "ada";
    const std::string id = new_source_id();
    catalogue().add_sources(session, {{.id = id, .host = host, .header = v1::SourceHeader()}});
    return *catalogue().find_source(id);
  }

  // Of 10 kernels in 100 bytes, and 5 bytes of notes.
  Segment segment_of(const SourceRecord& source, uint64_t last) {
    Segment segment{catalogue().reserve_segment_id(), last, 10, static_cast<int64_t>(last) * 1000};
    for (const auto& [table, bytes] : {std::pair("kernels", 100), {"notes", 5}}) {
      segment.files.push_back(
          {source.key, segment.id, last, table,
           fmt::format("{}/session={}/{}.parquet", table, source.session, segment.id), bytes,
           int64_t{UINT32_MAX}});
    }
    return segment;
  }

  Segment publish(SourceRecord& source, uint64_t last) {
    Segment segment = segment_of(source, last);
    EXPECT_TRUE(catalogue().publish_segment(source, segment));
    source = *catalogue().find_source(source.id);
    return segment;
  }

  static v1::TokenInfo token(const std::string& id, int64_t lifetime_ns = 0) {
    v1::TokenInfo info;
    info.set_id(id);
    info.set_role("agent");
    info.set_user(kAwkward);
    info.set_created_at_ns(realtime_ns() - kSecond);
    info.set_lifetime_ns(lifetime_ns);
    return info;
  }
};

TEST_P(CatalogueContract, KeepsASessionWholeThroughARestart) {
  SessionRecord given{"session1", kAwkward, "ada", kAwkward, INT64_MAX, {{kAwkward, kAwkward}}};
  given.job = "job 7";
  given.is_private = true;
  given.launch.mutable_run()->add_argv(std::string("\0\xFF\\x", 4));
  const SourceRecord source = add(given);
  v1::SourceEnd end;  // which has no bytes, and yet is not NULL
  catalogue().set_end(source.key, end, 9);
  end.set_exit_code(1);
  catalogue().set_end(source.key, end, 10);
  reopen();
  const SessionRecord found = *catalogue().find_session("session1");
  EXPECT_EQ(std::tie(found.name, found.command, found.origin_ns, found.tags, found.job),
            std::tie(given.name, given.command, given.origin_ns, given.tags, given.job));
  EXPECT_TRUE(found.is_private);
  EXPECT_EQ(found.launch.SerializeAsString(), given.launch.SerializeAsString());
  ASSERT_EQ(found.sources.size(), 1);
  ASSERT_TRUE(found.sources[0].header && found.sources[0].end);
  EXPECT_FALSE(found.sources[0].end->has_exit_code());
  EXPECT_EQ(found.sources[0].end_sequence, 9);
  EXPECT_FALSE(found.sources[0].clock || found.sources[0].kept_from_ns);
}

TEST_P(CatalogueContract, FiltersSessionsNewestFirst) {
  add({.id = "aaaa1111", .name = "train"});
  add({.id = "aaaa2222", .name = "Train", .owner = "bob", .job = "j"});
  add({.id = "bbbb3333", .name = "train", .owner = "bob", .is_private = true});
  const auto ids = [&](const Catalogue::Filter& filter) { return catalogue().session_ids(filter); };
  EXPECT_THAT(ids({}), ElementsAre("bbbb3333", "aaaa2222", "aaaa1111"));
  EXPECT_THAT(ids({.id_prefix = "aaaa"}), ElementsAre("aaaa2222", "aaaa1111"));
  EXPECT_THAT(ids({.id_prefix = "aaaa1111"}), ElementsAre("aaaa1111"));
  EXPECT_THAT(ids({.name = "train", .viewer = "ada"}), ElementsAre("aaaa1111"));
  EXPECT_THAT(ids({.name = "train", .viewer = "bob"}), ElementsAre("bbbb3333", "aaaa1111"));
  EXPECT_THAT(ids({.owner = "bob", .job = "j"}), ElementsAre("aaaa2222"));
  for (const std::string& none : {std::string("%"), std::string("a\0", 2), std::string("\xFF")})
    EXPECT_THAT(ids({.id_prefix = none}), IsEmpty());
  EXPECT_THAT(catalogue().session_names("ada"), UnorderedElementsAre("train", "Train"));
}

TEST_P(CatalogueContract, SetsAndRemovesTags) {
  add({.id = "session1", .tags = {{"a", "1"}, {"b", "2"}}});
  catalogue().set_tags("session1", {{"a", ""}, {"b", "3"}, {"c", "4"}});
  EXPECT_THAT(catalogue().find_session("session1")->tags,
              ElementsAre(Pair("b", "3"), Pair("c", "4")));
}

TEST_P(CatalogueContract, NumbersSourcesThatComeAtOnce) {
  constexpr int kSources = 40;
  in_parallel(kSources, 20, [&](size_t i) { add({.id = i % 2 == 0 ? "session1" : "session2"}); });
  for (const char* id : {"session1", "session2"}) {
    const auto sources = catalogue().find_session(id)->sources;
    ASSERT_EQ(sources.size(), kSources / 2);
    for (int i = 0; i < kSources / 2; ++i) EXPECT_EQ(sources[i].position, i);
  }
}

TEST_P(CatalogueContract, OrdersEndsByArrival) {
  const SourceRecord first = add({.id = "session1"});
  const SourceRecord second = add({.id = "session1"});
  store_->database().run("UPDATE sources SET active_at_ns = ? WHERE key = ?", int64_t{1} << 62,
                         second.key);
  catalogue().set_end(first.key, {}, 1);
  EXPECT_EQ(catalogue().find_source(first.id)->active_at_ns, (int64_t{1} << 62) + 1);
}

TEST_P(CatalogueContract, WithdrawsALaunchOnlyWhileAnAgentIsAwaited) {
  for (const bool all_come : {true, false}) {
    const std::string launch = new_source_id();
    const std::string session = store_->add_launch(
        {.id = new_session_id()}, {{.id = launch, .host = "a", .launch = launch},
                                   {.id = new_source_id(), .host = "b", .launch = launch}});
    const auto sources = catalogue().find_session(session)->sources;
    catalogue().set_header(sources[0], {});
    EXPECT_THAT(catalogue().pending_launches(), ElementsAre(launch));
    EXPECT_THAT(catalogue().pending_launches(sources[0].active_at_ns), IsEmpty());
    if (all_come) catalogue().set_header(sources[1], {});
    EXPECT_EQ(store_->withdraw_launch(launch),
              all_come ? std::vector<std::string>() : std::vector<std::string>{"b"});
    EXPECT_EQ(catalogue().find_session(session).has_value(), all_come);
    EXPECT_EQ(catalogue().was_removed(sources[1].id), !all_come);
  }
}

TEST_P(CatalogueContract, TakesOnlyOneSegmentOfTheSameBatches) {
  const SourceRecord source = add({.id = "session1"});
  std::atomic<int> taken = 0;
  in_parallel(8, 8, [&](size_t i) {
    taken += catalogue().publish_segment(source, segment_of(source, i + 1)) ? 1 : 0;
  });
  EXPECT_EQ(taken, 1);
  const SourceRecord after = *catalogue().find_source(source.id);
  const auto files = catalogue().segment_files("session1");
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].last_sequence, after.sealed_sequence);
  EXPECT_EQ(files[0].checksum, UINT32_MAX);
  EXPECT_EQ(std::pair(after.kernels, after.bytes), std::pair(10L, 105L));
}

TEST_P(CatalogueContract, UndoesATransactionThatFails) {
  EXPECT_ERROR(catalogue().admitting([&] {
    add({.id = "session1"});
    throw Error(ErrorCode::kDenied, "no");
  }),
               kDenied, "no");
  const SourceRecord source = add({.id = "session2"});
  EXPECT_ERROR(catalogue().add_sources({.id = "session3"}, {source}), kInternal, "catalogue");
  EXPECT_THAT(catalogue().session_ids({}), ElementsAre("session2"));
}

TEST_P(CatalogueContract, ExpiresRecordsAndKeepsFacts) {
  SourceRecord running = add({.id = "session1"});
  SourceRecord ended = add({.id = "session2", .owner = "bob"});
  const Segment oldest = publish(running, 3);
  publish(running, 5);
  publish(ended, 1);
  catalogue().set_end(ended.key, {}, 1);
  std::map<std::string, std::tuple<std::string, int64_t, bool>> usage;
  for (const SessionUsage& each : catalogue().session_usage())
    usage[each.id] = {each.owner, each.bytes, each.has_ended};
  EXPECT_THAT(usage, ElementsAre(Pair("session1", std::tuple("ada", 210, false)),
                                 Pair("session2", std::tuple("bob", 105, true))));
  const auto expirable = catalogue().expirable_segments();
  ASSERT_EQ(expirable.size(), 2);
  EXPECT_EQ(std::pair(expirable[0].segment, expirable[0].bytes), std::pair(oldest.id, 100L));

  EXPECT_THAT(catalogue().expire_segment(running.key, oldest.id), ElementsAre(oldest.files[0].key));
  EXPECT_THAT(catalogue().expire_segment(running.key, oldest.id), IsEmpty());
  running = *catalogue().find_source(running.id);
  EXPECT_EQ(std::tuple(running.kernels, running.bytes, running.kept_from_ns),
            std::tuple(10, 110, 3000));
}

TEST_P(CatalogueContract, RemovesASessionWithAllItHas) {
  SourceRecord source = add({.id = "session1", .tags = {{"a", "1"}}});
  publish(source, 1);
  catalogue().fix_clock(source, source.key, {{1, 2, 3}});
  catalogue().remove_session("session1");
  EXPECT_TRUE(catalogue().was_removed(source.id));
  EXPECT_FALSE(catalogue().publish_segment(source, segment_of(source, 2)));
  EXPECT_THAT(catalogue().segment_files({}), IsEmpty());

  catalogue().add_sources({.id = "session1"}, {source});
  EXPECT_FALSE(catalogue().was_removed(source.id));
  EXPECT_GT(catalogue().find_source(source.id)->key, source.key);
  EXPECT_THAT(catalogue().find_session("session1")->tags, IsEmpty());
  EXPECT_THAT(catalogue().clock_tracks("session1"), IsEmpty());
}

TEST_P(CatalogueContract, KeepsEachHostsClock) {
  const SourceRecord a = add({.id = "session1"}, "a");
  const SourceRecord b = add({.id = "session1"}, "b");
  catalogue().fix_clock(a, a.key, {{20, -1, 5}});
  catalogue().fix_clock(a, a.key, {{10, -2, 5}});
  catalogue().fix_clock(b, b.key, {{10, 7, 5}});
  EXPECT_EQ(catalogue().clock_tracks("session1").size(), 2);
  const auto tracks = catalogue().clock_tracks("session1", "a");
  ASSERT_EQ(tracks.size(), 1);
  EXPECT_EQ(correction_at(tracks.at(a.key), 0), -2);
  EXPECT_EQ(catalogue().find_session("session1", "b")->sources.at(0).clock, b.key);
}

TEST_P(CatalogueContract, BindsAnAgentsNameToOneLivingToken) {
  AccessRecords& access = catalogue().access();
  access.add_token(token("expired", 1), "hash");
  for (int i = 0; i < 8; ++i) access.add_token(token(std::to_string(i)), std::to_string(i));
  EXPECT_EQ(access.find_token("3")->user(), kAwkward);
  EXPECT_FALSE(access.find_token("9"));
  access.claim_agent_name("node", "expired");
  std::array<std::string, 8> holders;
  in_parallel(8, 8,
              [&](size_t i) { holders[i] = access.claim_agent_name("node", std::to_string(i)); });
  EXPECT_THAT(holders, testing::Each(AllOf(access.token_of_agent("node"), Not("expired"))));
  EXPECT_TRUE(access.remove_token(holders[0]));
  EXPECT_FALSE(access.remove_token(holders[0]));
  EXPECT_EQ(access.token_of_agent("node"), "");
  EXPECT_EQ(access.tokens().size(), 8);
}

TEST_P(CatalogueContract, PagesThroughTheAuditLog) {
  for (int i = 0; i < 7; ++i) {
    v1::AuditEntry entry;
    entry.set_time_ns(i);
    entry.set_user(i % 2 == 0 ? "ada" : "bob");
    catalogue().access().add_audit_entry(entry);
  }
  std::vector<int64_t> times;
  int64_t position = INT64_MAX;
  for (int page = 0; page < 3; ++page) {
    for (const auto& entry : catalogue().access().audit_entries("ada", position, 3))
      times.push_back(entry.time_ns());
  }
  EXPECT_THAT(times, ElementsAre(6, 4, 2, 0));
}

// A table or column that only one of them has, or that is not copied, fails here.
TEST_P(CatalogueContract, CopiesEveryTableOfAnEmbeddedCatalogue) {
  SourceRecord source = add({.id = "session1", .name = kAwkward, .tags = {{"a", "1"}}});
  publish(source, 1);
  catalogue().fix_clock(source, source.key, {{1, 2, 3}});
  SourceRecord removed = add({.id = "session2"});
  publish(removed, 1);
  catalogue().fix_clock(removed, removed.key, {{1, 2, 3}});
  catalogue().remove_session("session2");
  catalogue().access().add_token(token("t"), "hash");
  catalogue().access().claim_agent_name("node", "t");
  catalogue().access().add_audit_entry({});
  store_->database().insert("unfinished_upgrades", {{std::string("a_step"), int64_t{1}}});
  const auto copy = open_sqlite(folder_ / "copy");
  CatalogueCopy(store_->database()).write_to(*copy);
  if (pool_)
    store_->database().script(
        "DELETE FROM segment_files USING removed_keys r WHERE segment_files.source = r.source;"
        "DELETE FROM clock_knots USING removed_keys WHERE clock = source");
  const auto as_text = [](const SqlDatabase::Row& row) {
    std::string text;
    for (int i = 0; i < std::ssize(row.values); ++i)
      text += fmt::format("{} {} {}|", row.is_null(i), row.integer(i), row.text(i));
    return text;
  };
  for (const std::string& table :
       copy->select(SqlDatabase::Row::first_text,
                    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE "
                    "'sqlite%'")) {
    const std::string columns = copy->select(
        SqlDatabase::Row::first_text,
        R"(SELECT group_concat('"' || name || '"') FROM pragma_table_info(?))", table)[0];
    const std::string all = fmt::format("SELECT {} FROM {}", columns, table);
    EXPECT_THAT(copy->select(as_text, all),
                AllOf(Not(IsEmpty()),
                      testing::UnorderedElementsAreArray(store_->database().select(as_text, all))))
        << table;
  }
}

ON_BOTH_BACKENDS(CatalogueContract);

class SegmentStoreContract : public OnBothBackends {
 protected:
  SegmentStore& segments() { return store_->segments(); }

  void put(const std::string& key, const std::string& bytes) {
    const fs::path file = folder_ / new_source_id();
    write_file_atomically(file, bytes);
    segments().put(file, key);
    EXPECT_FALSE(fs::exists(file));
  }

  std::optional<std::string> get(const std::string& key) {
    segments().forget_copy(key);
    return read_file(segments().open(key).path);
  }

  std::set<std::string> keys() {
    std::set<std::string> all;
    segments().list([&](const std::vector<std::string>& page) {
      for (const std::string& key : page) EXPECT_TRUE(all.insert(key).second) << key;
    });
    all.erase("kernwire-store");
    return all;
  }
};

TEST_P(SegmentStoreContract, GivesBackTheSameBytes) {
  for (const size_t size : {0, 1, 5 << 20}) {
    const std::string key = fmt::format("kernels/session=session1/{}.parquet", size);
    std::string bytes(size, '\0');
    for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * i / 7);
    put(key, bytes);
    EXPECT_TRUE(read_file(segments().open(key).path) == bytes);
    EXPECT_TRUE(get(key) == bytes);
  }
}

TEST_P(SegmentStoreContract, RemovesAndMissesQuietly) {
  const std::string key = "kernels/session=session1/1.parquet";
  EXPECT_EQ(get(key), std::nullopt);
  put(key, "a");
  segments().remove(key);
  segments().remove(key);
  EXPECT_FALSE(fs::exists(segments().open(key).path));
  EXPECT_THAT(keys(), IsEmpty());
}

TEST_P(SegmentStoreContract, ListsMoreThanAPage) {
  std::vector<std::string> wanted(1100);
  in_parallel(wanted.size(), 8, [&](size_t i) {
    put(wanted[i] = fmt::format("kernels/session=s{}/{}.parquet", i % 7, i), "a");
  });
  EXPECT_EQ(keys(), std::set(wanted.begin(), wanted.end()));
}

TEST_P(SegmentStoreContract, NoticesAChangedFile) {
  const SegmentFile file{.key = "kernels/session=session1/1.parquet", .checksum = 0xE8B7BE43};
  store_->catalogue().add_sources({.id = "session1"}, {{.id = "source"}});
  store_->catalogue().publish_segment(*store_->catalogue().find_source("source"),
                                      {.files = {file}});
  put(file.key, "b");
  EXPECT_FALSE(store_->open_intact(file));
  segments().remove(file.key);
  EXPECT_FALSE(store_->open_intact(file));
  put(file.key, "a");
  EXPECT_TRUE(store_->open_intact(file));
}

ON_BOTH_BACKENDS(SegmentStoreContract);

}  // namespace
}  // namespace kernwire::server
