#pragma once

#include <memory>
#include <vector>

#include "common/import/formats/input.h"
#include "common/import/formats/json_value.h"

namespace kernwire::readers {

// Reads JSON a value at a time, so that the caller can step through an array of any length.
// Refuses bad JSON through the input, with its line and column.
class JsonStream {
 public:
  static constexpr size_t kMaxValueBytes = 16 << 20;
  static constexpr int kMaxDepth = 256;

  // Thrown if the file ends where more JSON is expected.
  struct CutShort : std::exception {};

  // Values that own their memory, so that another thread can use them.
  struct Batch {
    std::string text;
    std::vector<JsonValue> values;  // the first is an array, which holds the objects
    size_t objects = 0;
  };

  explicit JsonStream(Input& input);
  ~JsonStream();

  // These pass over white space first.
  bool at_end();
  char peek();
  // Consumes the character if it is next.
  bool accept(char punctuation);
  // The value lasts until the next one is read.
  const JsonValue& value();
  // Reads some of the next objects, each after a comma. Returns null at anything else or at a
  // fault, and the caller must then go on with value().
  std::unique_ptr<Batch> more_objects();

  // "at line 3, column 7 (byte 52)"
  std::string where() const;
  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  struct Parser;

  bool read_more(size_t bytes);
  bool repair(std::string& json, size_t size, size_t at) const;
  bool parse_mended(std::string json);

  Input& input_;
  std::unique_ptr<Parser> parser_;
  std::string buffer_;  // `size_` bytes of the file, then zeros
  size_t size_ = 0;
  size_t next_ = 0;
  uint64_t no_batch_before_ = 0;  // in the file
  // These count the part of the file before the buffer.
  uint64_t earlier_bytes_ = 0;
  uint64_t earlier_lines_ = 0;
  uint64_t earlier_columns_ = 0;
};

}  // namespace kernwire::readers
