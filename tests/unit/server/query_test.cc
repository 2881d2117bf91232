// What user SQL can do, and what it can't.

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/landlock.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <future>

#include "common/sandbox/sandbox.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

class Query : public StoreFixture {
 protected:
  Query() { add({with_end(kernel_batch("gemm", 3))}); }
};

TEST_F(Query, KeepsEachKindOfValue) {
  EXPECT_THAT(rows("SELECT -9223372036854775807 - 1, 0.25::DOUBLE, 'µs', true, NULL, '', 12.50, "
                   "-0.5::DECIMAL(2, 2), 18446744073709551615::UBIGINT, [1, NULL], {'a': 'b'}, "
                   "'inf'::DOUBLE, 'a text too long to be kept inline'"),
              ElementsAre("-9223372036854775808|0.250|µs|true|NULL||12.50d|-0.50d|"
                          "18446744073709551615d|[1, NULL]|{'a': b}|inf|"
                          "a text too long to be kept inline"));
}

TEST_F(Query, TakesAStatementAsPeopleWriteIt) {
  for (const char* sql :
       {"SELECT count(*) FROM kernels;", "select count(*) from KERNELS ; ;\n",
        "SELECT count(*) FROM kernels -- how many?", "SELECT count(*) FROM kernels; -- done",
        "/* it's; a comment */ SELECT count(*) FROM kernels WHERE name <> 'a;''b'",
        "FROM kernels SELECT count(*)", "(SELECT count(*) FROM kernels)", "VALUES (3)",
        "WITH k AS (FROM kernels) SELECT count(*) FROM k"}) {
    EXPECT_THAT(rows(sql), ElementsAre("3")) << sql;
  }
}

TEST_F(Query, DescribesAndSummarises) {
  EXPECT_THAT(rows("DESCRIBE kernels"), Contains(testing::StartsWith("duration_ns|BIGINT|")));
  EXPECT_THAT(rows("SUMMARIZE SELECT start_ns FROM kernels"),
              ElementsAre(testing::StartsWith("start_ns|BIGINT|0|200|")));
  EXPECT_THAT(
      rows("SHOW TABLES"),
      ElementsAre("allocations", "api_calls", "clock_samples", "collectives", "counters",
                  "cpu_samples", "devices", "frames", "kernels", "losses", "marks", "memcpys",
                  "memsets", "missing_batches", "notes", "processes", "ranges", "samples",
                  "sessions", "stacks", "streams", "syncs", "threads", "windows"));
}

TEST_F(Query, RefusesToReadWhatIsNoTableOfRecords) {
  EXPECT_THAT(rows("SELECT count(*) FROM held_records('kernels')"), ElementsAre("3"));
  EXPECT_THAT(rows("FROM held_records('kernels', source := -1)"), testing::IsEmpty());
  EXPECT_ERROR(query("FROM held_records('names')"), kInvalid, "a table of records");
  EXPECT_ERROR(query("FROM held_records(NULL)"), kInvalid, "");
}

TEST_F(Query, Pivots) {
  const Result result = query("PIVOT kernels ON name IN ('gemm') USING count(*) GROUP BY stream");
  EXPECT_THAT(result.columns, ElementsAre("stream", "gemm"));
  EXPECT_THAT(result.rows, ElementsAre("7|3"));
  EXPECT_ERROR(query("PIVOT kernels ON name USING count(*) GROUP BY stream"), kInvalid, "IN (");
}

TEST_F(Query, KeepsColumnsOfOneNameApart) {
  const Result result = query("SELECT 1 AS a, 2 AS a, 3 AS \"b \"\"c\"\"\", count(*) FROM kernels");
  EXPECT_THAT(result.columns, ElementsAre("a", "a_1", "b \"c\"", "count_star()"));
  EXPECT_THAT(result.rows, ElementsAre("1|2|3|3"));
}

TEST_F(Query, NamesTheColumnsOfAnEmptyResult) {
  const Result result = query("SELECT name, bytes FROM memsets, kernels");
  EXPECT_THAT(result.columns, ElementsAre("name", "bytes"));
  EXPECT_THAT(result.rows, IsEmpty());
}

TEST_F(Query, StreamsALargeResultInOrder) {
  const Rows found = rows("SELECT i FROM range(200000) t(i) ORDER BY i DESC");
  ASSERT_EQ(found.size(), 200000);
  for (size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], std::to_string(199999 - i));
}

TEST_F(Query, PointsAtTheMistakeInTheUsersOwnText) {
  EXPECT_ERROR(query("SELECT nmae FROM kernels"), kInvalid, "LINE 1: SELECT nmae FROM kernels");
  EXPECT_ERROR(query("SELEC 1"), kInvalid, "syntax error");
  EXPECT_ERROR(query("FROM kernel"), kInvalid, "Did you mean \"kernels\"?");
  EXPECT_ERROR(query(" -- nothing"), kInvalid, "there is no statement");
  EXPECT_ERROR(query(std::string("SELECT 1\0, 2", 12)), kInvalid, "NUL");
}

TEST_F(Query, ReportsAnErrorThatComesAfterManyRows) {
  EXPECT_ERROR(query("SELECT CASE WHEN i < 300000 THEN i ELSE error('late') END "
                     "FROM range(400000) t(i)"),
               kInvalid, "late");
}

TEST_F(Query, RunsNothingButOneSelect) {
  const fs::path target = folder_ / "made";
  for (const char* sql :
       {"SELECT 1; SELECT 2", "SELECT 1; COPY kernels TO '{}'", "COPY kernels TO '{}'",
        "ATTACH '{}'", "EXPORT DATABASE '{}'", "LOAD '{}'", "CREATE TABLE t AS SELECT 1",
        "DELETE FROM journal.kernels", "SET enable_external_access = true",
        "PRAGMA memory_limit = '1TB'", "EXPLAIN ANALYZE COPY kernels TO '{}'"}) {
    EXPECT_ERROR(query(fmt::format(fmt::runtime(sql), target.native())), kInvalid,
                 "only one SELECT")
        << sql;
  }
  EXPECT_FALSE(fs::exists(target));
}

TEST_F(Query, WritesNoFileThroughAFunction) {
  const fs::path target = folder_ / "log.csv";
  // DuckDB accepts this, and would write the log during the next statement.
  std::vector<internal::Statement> statements(2);
  statements[0].set_sql(fmt::format(
      "FROM enable_logging(storage = 'file', storage_path = '{}', storage_buffer_size = 0)",
      target.native()));
  statements[1].set_sql("SELECT write_log('text')");
  EXPECT_ERROR(run(statements), kInvalid, "Permission");
  EXPECT_FALSE(fs::exists(target));
}

TEST_F(Query, ReadsNoFileOutsideItsSnapshot) {
  add({with_end(kernel_batch("private"))}, "session2");
  seal();
  write_file_atomically(folder_ / "secret.csv", "a\n1\n");
  const std::string segments = data_ / "segments";
  const std::string other = store_->catalogue().segment_files("session2").front().key;
  for (const std::string& sql :
       {fmt::format("FROM read_text('{}/secret.csv')", folder_.path().native()),
        fmt::format("FROM read_csv('{}/secret.csv')", folder_.path().native()),
        fmt::format("FROM read_blob('{}/catalogue.sqlite')", data_.native()),
        fmt::format("FROM read_parquet('{}/{}')", segments, other),
        fmt::format("FROM read_parquet('{}')", other),
        std::string("FROM read_blob('../catalogue.sqlite')"),
        fmt::format("FROM read_parquet('{}/kernel_names/*/*.parquet')", segments),
        fmt::format("FROM glob('{}/*')", data_.native())}) {
    EXPECT_ERROR(query(sql), kInvalid, "Permission Error") << sql;
  }
  EXPECT_THAT(rows("SELECT name FROM stored.kernel_names"), ElementsAre("gemm"));
}

TEST_F(Query, LoadsNoExtensionByItself) {
  EXPECT_THAT(rows("SELECT current_setting('autoload_known_extensions'), "
                   "current_setting('autoinstall_known_extensions'), "
                   "current_setting('enable_external_access'), "
                   "current_setting('lock_configuration')"),
              ElementsAre("false|false|false|true"));
}

TEST_F(Query, StopsAtTheTimeLimit) {
  limits_.timeout_ns = 300 * kMillisecond;
  EXPECT_ERROR(query("SELECT sum(hash(i)) FROM range(1000000000000000) t(i)"), kTimeout,
               "--query-timeout");
}

TEST_F(Query, StopsWhenItsCallerHasGone) {
  internal::Statement endless;
  endless.set_sql("FROM range(1000000000000000)");
  bool gone = false;
  EXPECT_ERROR(QueryRunner(*store_, live_, limits_)
                   .run(
                       {kSession}, {endless}, [&] { return gone; },
                       [&](const v1::TablePart&) { gone = true; }),
               kCancelled, "abandoned");
}

TEST_F(Query, StopsAtTheMemoryLimit) {
  limits_.memory_bytes = 64 << 20;
  EXPECT_ERROR(query("SELECT len(list(i)) FROM range(100000000) t(i)"), kExhausted,
               "--query-memory");
#ifndef KERNWIRE_SANITIZED
  // DuckDB's own accounting misses this one.
  EXPECT_ERROR(query("SELECT length(repeat('x', 2000000000 + i)) FROM range(1) t(i)"), kExhausted,
               "--query-memory");
#endif
  EXPECT_THAT(rows("SELECT count(*) FROM kernels"), ElementsAre("3"));
}

TEST_F(Query, RefusesARowTooLargeToSend) {
  EXPECT_ERROR(query("SELECT repeat('x', 17000000)"), kInvalid, "16 MiB");
}

// The kernel's part, which must hold whatever DuckDB's settings let through.
class SandboxDeathTest : public testing::Test {
 protected:
  SandboxDeathTest() {
    write_file_atomically(listed_, "listed");
    write_file_atomically(unlisted_, "unlisted");
  }

  void expect_inside(const std::function<bool()>& holds) {
    EXPECT_EXIT((enter_sandbox({listed_}), _exit(holds() ? 0 : 1)), testing::ExitedWithCode(0), "");
  }

  TemporaryFolder folder_;
  const fs::path listed_ = folder_ / "listed";
  const fs::path unlisted_ = folder_ / "unlisted";
};

TEST_F(SandboxDeathTest, ChangesNoFileAndOpensNoSocket) {
  expect_inside([&] { return read_file(listed_) == "listed"; });
  expect_inside([&] { return open(listed_.c_str(), O_WRONLY) < 0; });
  expect_inside([&] { return open((folder_ / "new").c_str(), O_RDONLY | O_CREAT, 0600) < 0; });
  expect_inside([&] { return unlink(listed_.c_str()) < 0; });
  expect_inside([] { return socket(AF_UNIX, SOCK_STREAM, 0) < 0; });
  EXPECT_THAT(list_directory(folder_.path()), ElementsAre(listed_, unlisted_));
}

TEST_F(SandboxDeathTest, WithOnlyDescriptorsReachesNothingElse) {
  const UniqueFd given = open_file(listed_, O_RDONLY);
  const auto expect_confined = [](const std::function<bool()>& holds) {
    EXPECT_EXIT(_exit(keep_only_descriptors() && holds() ? 0 : 1), testing::ExitedWithCode(0), "");
  };
  const auto is_refused = [](int64_t result) { return result < 0 && errno == ENOSYS; };
  char first = 0;
  expect_confined([&] { return pread(given.get(), &first, 1, 0) == 1 && first == 'l'; });
  expect_confined([] { return std::async(std::launch::async, [] { return true; }).get(); });
  expect_confined([&] { return is_refused(open(listed_.c_str(), O_RDONLY)); });
  expect_confined([&] { return is_refused(access(listed_.c_str(), F_OK)); });
  expect_confined([&] { return is_refused(creat((folder_ / "new").c_str(), 0600)); });
  expect_confined([&] { return is_refused(unlink(listed_.c_str())); });
  expect_confined([&] { return is_refused(socket(AF_UNIX, SOCK_STREAM, 0)); });
  expect_confined([&] { return is_refused(execl(listed_.c_str(), "listed", nullptr)); });
  expect_confined([&] { return is_refused(fork()); });
  expect_confined([&] { return is_refused(kill(getpid(), 0)); });
  expect_confined([&] { return is_refused(fcntl(given.get(), F_SETOWN, getpid())); });
  EXPECT_THAT(list_directory(folder_.path()), ElementsAre(listed_, unlisted_));
}

TEST_F(SandboxDeathTest, ReadsOnlyWhatIsListed) {
  if (syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0) {
    GTEST_SKIP() << "this kernel has no Landlock";
  }
  expect_inside([&] { return !read_file(unlisted_) && list_directory(folder_.path()).empty(); });
}

}  // namespace
}  // namespace kernwire::server
