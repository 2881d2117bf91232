#include "server/web/json.h"

#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <optional>
#include <utility>

#include "common/os/error.h"
#include "common/text/text.h"
#include "server/base/json_writer.h"

namespace kernwire::web {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int64_t kLargestExact = (int64_t{1} << 53) - 1;
constexpr size_t kMaxTableBytes = 16 << 20;

class Json : public server::JsonWriter {
 public:
  void integer(int64_t value) {
    if (value < -kLargestExact || value > kLargestExact) return text(std::to_string(value));
    Int64(value);
  }

  void real(double value) {
    if (std::isnan(value)) return text("NaN");
    if (std::isinf(value)) return text(value > 0 ? "Infinity" : "-Infinity");
    Double(value);
  }

  void cell(const v1::Value& value) {
    if (value.has_integer()) return integer(value.integer());
    if (value.has_real()) return real(value.real());
    if (value.has_text()) return text(value.text());
    if (value.has_decimal()) return text(value.decimal());
    value.has_boolean() ? Bool(value.boolean()) : Null();
  }

  void object(const Message& message) {
    const google::protobuf::Reflection& fields = *message.GetReflection();
    StartObject();
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
      const FieldDescriptor* field = message.GetDescriptor()->field(i);
      if (field->has_presence() && !fields.HasField(message, field)) continue;
      text(field->name());
      if (!field->is_repeated()) {
        value(message, field, -1);
        continue;
      }
      field->is_map() ? StartObject() : StartArray();
      for (int at = 0, size = fields.FieldSize(message, field); at < size; ++at) {
        if (!field->is_map()) {
          value(message, field, at);
          continue;
        }
        const Message& entry = fields.GetRepeatedMessage(message, field, at);
        value(entry, field->message_type()->map_key(), -1);
        value(entry, field->message_type()->map_value(), -1);
      }
      field->is_map() ? EndObject() : EndArray();
    }
    EndObject();
  }

 private:
  // `at` is -1 for a field that is not repeated.
  void value(const Message& message, const FieldDescriptor* field, int at) {
    const google::protobuf::Reflection& fields = *message.GetReflection();
#define KERNWIRE_GET(Type) \
  (at < 0 ? fields.Get##Type(message, field) : fields.GetRepeated##Type(message, field, at))
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT64:
        return integer(KERNWIRE_GET(Int64));
      case FieldDescriptor::CPPTYPE_INT32:
        return integer(KERNWIRE_GET(Int32));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return real(KERNWIRE_GET(Double));
      case FieldDescriptor::CPPTYPE_STRING:
        return text(KERNWIRE_GET(String));
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return object(KERNWIRE_GET(Message));
      case FieldDescriptor::CPPTYPE_BOOL:
        Bool(KERNWIRE_GET(Bool));
        return;
      default:
        throw Error(ErrorCode::kInternal, std::string(field->full_name()) + " has no JSON form.");
    }
#undef KERNWIRE_GET
  }
};

}  // namespace

void parse_json(const std::string& text, Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(text, &message);
  if (status.ok()) return;
  throw Error(ErrorCode::kInvalid, "the request is not the JSON of a " +
                                       std::string(message.GetDescriptor()->name()) + ": " +
                                       std::string(status.message()).substr(0, 300));
}

std::string to_json(const Message& message) {
  Json json;
  json.object(message);
  return json.take();
}

std::string error_json(std::string_view code, std::string_view message) {
  Json json;
  json.StartObject();
  json.text("error");
  json.StartObject();
  json.text("code");
  json.text(code);
  json.text("message");
  json.text(message);
  json.EndObject();
  json.EndObject();
  return json.take();
}

std::string tables_json(const std::function<void(const TableSink&)>& produce, bool has_one_table) {
  struct Enough {};
  Json json;
  std::optional<int> rows;  // of the open table
  bool is_truncated = false;
  const auto end_table = [&] {
    if (!rows) return;
    json.EndArray();
    json.text("truncated");
    json.Bool(std::exchange(is_truncated, false));
    json.EndObject();
  };
  const auto add_part = [&](const v1::TablePart& part) {
    if (!part.columns().empty()) {
      end_table();
      rows = 0;
      json.StartObject();
      json.text("name");
      json.text(part.name());
      json.text("columns");
      json.StartArray();
      for (const std::string& column : part.columns()) json.text(column);
      json.EndArray();
      json.text("rows");
      json.StartArray();
    }
    for (const v1::Row& row : part.rows()) {
      is_truncated = rows == kMaxRows || json.size() > kMaxTableBytes;
      if (is_truncated && has_one_table) throw Enough();
      if (is_truncated) return;
      ++*rows;
      json.StartArray();
      for (const v1::Value& value : row.values()) json.cell(value);
      json.EndArray();
    }
    is_truncated = is_truncated || part.has_rows_left_out();
  };
  json.StartObject();
  json.text("tables");
  json.StartArray();
  try {
    produce(add_part);
  } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): the table says that it was cut
  }
  end_table();
  json.EndArray();
  json.EndObject();
  return json.take();
}

}  // namespace kernwire::web
