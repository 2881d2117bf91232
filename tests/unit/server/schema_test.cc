// The engine's tables are as common/schema declares them.

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>

#include "common/schema/stored_tables.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

class Schema : public StoreFixture {
 protected:
  Schema() { add({with_end(kernel_batch("gemm"))}); }
};

TEST_F(Schema, HasTheDeclaredTablesAndColumnsAndNoOthers) {
  Rows declared;
  for (const schema::Table& table : schema::public_tables()) {
    declared.push_back(fmt::format("{}|1|session|VARCHAR", table.name));
    int place = 1;
    for (const schema::Column& column : table.columns) {
      declared.push_back(
          fmt::format("{}|{}|{}|{}", table.name, ++place, column.name, sql_type(column.type)));
    }
  }
  EXPECT_THAT(rows("SELECT table_name, ordinal_position, column_name, data_type "
                   "FROM information_schema.columns WHERE table_schema = 'main'"),
              testing::UnorderedElementsAreArray(declared));
}

// Segments that users have stored are read by these names.
TEST(StoredTables, FollowFromTheMessages) {
  EXPECT_EQ(schema::stored_table("counters").column_definitions(),
            "source BIGINT, time_ns BIGINT, process BIGINT, device BIGINT, context BIGINT, "
            "stream BIGINT, correlation BIGINT, launch BIGINT, shape BIGINT, metric BIGINT, "
            "value DOUBLE");
  EXPECT_EQ(schema::stored_table("gaps").column_definitions(),
            "source BIGINT, version BIGINT, first_batch BIGINT, last_batch BIGINT");
  EXPECT_EQ(schema::stored_table("ranges").order, "process, start_ns");
  EXPECT_TRUE(schema::stored_table("samples").has_doubles());
  EXPECT_FALSE(schema::stored_table("kernels").has_doubles());
}

TEST(StoredTables, KnowTheirDictionaries) {
  EXPECT_THAT(schema::with_dictionaries("kernels"),
              ElementsAre("kernels", "shapes", "kernel_names"));
  EXPECT_THAT(schema::with_dictionaries("memcpys"), ElementsAre("memcpys", "names"));
  EXPECT_THAT(schema::with_dictionaries("processes"), ElementsAre("processes"));
}

TEST(StoredTables, TakeEachTypeThatAFactMayHave) {
  google::protobuf::FileDescriptorProto file;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(name: 'test.proto'
         message_type { name: 'Fact'
                        field { name: 'a' number: 1 type: TYPE_INT64 }
                        field { name: 'b' number: 2 type: TYPE_DOUBLE }
                        field { name: 'c' number: 3 type: TYPE_BOOL }
                        field { name: 'd' number: 4 type: TYPE_STRING } }
         message_type { name: 'Narrow' field { name: 'a' number: 1 type: TYPE_FLOAT } })",
      &file));
  google::protobuf::DescriptorPool pool;
  const auto* built = pool.BuildFile(file);
  const schema::StoredTable table{.columns = schema::columns_of(*built->message_type(0))};
  EXPECT_EQ(table.column_definitions(), "a BIGINT, b DOUBLE, c BOOLEAN, d VARCHAR");
  EXPECT_THROW(schema::columns_of(*built->message_type(1)), std::logic_error);
}

}  // namespace
}  // namespace kernwire::server
