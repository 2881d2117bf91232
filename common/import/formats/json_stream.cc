#include "common/import/formats/json_stream.h"

#define RAPIDJSON_SSE2
#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cstring>

#include "common/import/formats/json_mending.h"
#include "common/import/formats/plain_json.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

constexpr size_t kReadBytes = 128 << 10;
constexpr size_t kUsualValueBytes = 12;  // with its key
// Each repair costs another parse of the value.
constexpr int kMaxRepairs = 64;
// RapidJSON reports some faults at the start of their token, which the end may have cut.
constexpr size_t kLongestEscape = 12;

// Appends the values, and stops where the nesting would use up the stack.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON's design
struct Builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
  explicit Builder(std::vector<JsonValue>& to) : values(to) {}

  bool Default() { return String(nullptr, 0, false); }
  // Numbers come here too.
  bool String(const char* text, rapidjson::SizeType size, bool) {
    values.emplace_back(std::exchange(key, {}), std::string_view(text, size));
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool) {
    key = {text, size};
    return true;
  }
  bool StartObject() { return start(JsonValue::Kind::kObject); }
  bool StartArray() { return start(JsonValue::Kind::kArray); }
  bool EndObject(rapidjson::SizeType) { return end(); }
  bool EndArray(rapidjson::SizeType) { return end(); }

  bool start(JsonValue::Kind kind) {
    open.push_back(values.size());
    values.emplace_back(std::exchange(key, {}), kind);
    return open.size() <= JsonStream::kMaxDepth;
  }
  bool end() {
    values[open.back()].set_descendants(values.size() - open.back() - 1);
    open.pop_back();
    return true;
  }

  std::vector<JsonValue>& values;
  std::vector<size_t> open;
  std::string_view key;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

// In blocks of a fixed size, which the compiler counts with vectors.
size_t count_lines(std::string_view text) {
  constexpr size_t kBlockBytes = 128;
  size_t lines = 0;
  for (; text.size() >= kBlockBytes; text.remove_prefix(kBlockBytes)) {
    uint8_t in_block = 0;
    for (size_t i = 0; i < kBlockBytes; ++i) in_block += text[i] == '\n' ? 1 : 0;
    lines += in_block;
  }
  return lines + std::ranges::count(text, '\n');
}

std::string cause_of(rapidjson::ParseErrorCode code) {
  if (code == rapidjson::kParseErrorTermination)
    return fmt::format("it nests deeper than the limit of {} levels", JsonStream::kMaxDepth);
  std::string cause = rapidjson::GetParseError_En(code);
  cause.front() = static_cast<char>(std::tolower(cause.front()));
  cause.pop_back();
  return cause;
}

}  // namespace

struct JsonStream::Parser {
  static constexpr unsigned kFlags =
      rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;

  // Returns how many bytes the value took, unless `reader` has an error.
  size_t parse(char* from) {
    values.clear();
    return append_to(values, from);
  }

  size_t append_to(std::vector<JsonValue>& result, char* from) {
    rapidjson::InsituStringStream stream(from);
    Builder builder(result);
    reader.Parse<kFlags>(stream, builder);
    return stream.Tell();
  }

  // A copy of the buffer. Parsing in place is faster, and spoils what a second try would need.
  std::string text;
  std::string mended;  // one value, whose strings had to grow
  std::vector<JsonValue> values;
  rapidjson::Reader reader;
};

JsonStream::JsonStream(Input& input) : input_(input), parser_(std::make_unique<Parser>()) {}

JsonStream::~JsonStream() = default;

bool JsonStream::read_more(size_t bytes) {
  const std::string_view more = input_.peek(bytes);
  if (more.empty()) return false;
  const std::string_view done(buffer_.data(), next_);
  const auto* last_break = static_cast<const char*>(memrchr(done.data(), '\n', done.size()));
  const size_t line_start = last_break == nullptr ? 0 : last_break + 1 - done.data();
  earlier_lines_ += count_lines(done);
  earlier_columns_ = (line_start == 0 ? earlier_columns_ : 0) + next_ - line_start;
  earlier_bytes_ += next_;
  buffer_.resize(size_);
  buffer_.erase(0, std::exchange(next_, 0)).append(more);
  size_ = buffer_.size();
  buffer_.append(kJsonPaddingBytes, '\0');
  parser_->text.clear();
  input_.skip(more.size());
  return true;
}

bool JsonStream::at_end() {
  do {
    while (next_ < size_ && is_json_space(buffer_[next_])) ++next_;
  } while (next_ == size_ && read_more(kReadBytes));
  return next_ == size_;
}

char JsonStream::peek() {
  if (at_end()) throw CutShort();
  return buffer_[next_];
}

bool JsonStream::accept(char punctuation) {
  if (peek() != punctuation) return false;
  ++next_;
  return true;
}

// Kineto prints its JSON by hand, and some versions get it wrong. The repairs keep the length.
bool JsonStream::repair(std::string& json, size_t size, size_t at) const {
  const auto overwrite = [&](size_t from, std::string_view text) {
    if (from + text.size() > size) return false;
    json.replace(from, text.size(), text);
    return true;
  };
  const std::string_view rest = std::string_view(json).substr(at);
  switch (parser_->reader.GetParseErrorCode()) {
    case rapidjson::kParseErrorValueInvalid:
      if (rest.starts_with("inf")) return overwrite(at, "Inf");
      // The parser has taken the first letter for that of null.
      for (const size_t from : {at, at - 1}) {
        if (from < size && json.compare(from, 3, "nan") == 0) return overwrite(from, "NaN");
      }
      // A key with no value.
      return at >= 2 && json.compare(at - 2, 3, ": ,") == 0 && overwrite(at - 1, "0");
    case rapidjson::kParseErrorStringUnicodeSurrogateInvalid:
      return rest.starts_with("\\u") && overwrite(at, "\\ufffd");
    case rapidjson::kParseErrorStringEscapeInvalid:  // a Windows path
      return rest.starts_with('\\') && std::isalnum(static_cast<uint8_t>(rest[1])) != 0 &&
             overwrite(at, "/");
    case rapidjson::kParseErrorStringUnicodeEscapeInvalidHex:  // one with \users in it
      return rest.starts_with("\\u") && rest[2] >= 'g' && rest[2] <= 'z' && overwrite(at, "/");
    default:
      return false;
  }
}

bool JsonStream::parse_mended(std::string json) {
  const size_t size = json.size();
  json.append(kJsonPaddingBytes, '\0');
  for (int repairs = 0; repairs <= kMaxRepairs; ++repairs) {
    parser_->mended = json;
    if (parser_->parse(parser_->mended.data()) == size && !parser_->reader.HasParseError())
      return true;
    if (!repair(json, size, parser_->reader.GetErrorOffset())) break;
  }
  return false;
}

const JsonValue& JsonStream::value() {
  peek();
  for (int repairs = 0;;) {
    if (parser_->text.empty()) parser_->text = buffer_;
    const size_t end = next_ + parser_->parse(&parser_->text[next_]);
    const bool failed = parser_->reader.HasParseError();
    const size_t fault = next_ + parser_->reader.GetErrorOffset();
    const size_t stop = failed ? std::max(fault, end) : end;
    if (stop - next_ > kMaxValueBytes) {
      refuse(fmt::format("an event or other value is larger than the limit of {}",
                         format_size(kMaxValueBytes)));
    }
    // A number that reaches the buffer's end may go on.
    const bool near_end = stop + (failed ? kLongestEscape : 0) >= size_;
    if (near_end && read_more(std::max(kReadBytes, size_ - next_))) continue;
    if (!failed) {
      if (near_end && std::isdigit(static_cast<uint8_t>(buffer_[end - 1])) != 0) throw CutShort();
      next_ = end;
      return parser_->values.front();
    }
    const bool closes = buffer_.find_first_of("]}", stop) != std::string::npos;
    if (near_end && !closes) throw CutShort();
    const rapidjson::ParseErrorCode code = parser_->reader.GetParseErrorCode();
    const bool is_repaired = ++repairs <= kMaxRepairs && repair(buffer_, size_, fault);
    const size_t spoilt = std::min(stop + kLongestEscape, size_) - next_;
    parser_->text.replace(next_, spoilt, buffer_, next_, spoilt);
    if (is_repaired) continue;
    MendedJson mended = mend_strings(std::string_view(buffer_).substr(next_, size_ - next_));
    if (mended.outcome == MendedJson::Outcome::kNeedsMore && size_ - next_ <= kMaxValueBytes) {
      if (read_more(std::max(kReadBytes, size_ - next_))) continue;
      throw CutShort();
    }
    if (mended.outcome == MendedJson::Outcome::kMended && parse_mended(std::move(mended.text))) {
      next_ += mended.original_bytes;
      return parser_->values.front();
    }
    next_ = std::min(fault, size_);
    refuse(cause_of(code));
  }
}

std::unique_ptr<JsonStream::Batch> JsonStream::more_objects() {
  if (earlier_bytes_ + next_ < no_batch_before_) return nullptr;
  if (size_ - next_ < kReadBytes) read_more(kReadBytes);
  auto batch = std::make_unique<Batch>();
  const size_t first = next_;
  std::string& text = batch->text;
  text.assign(buffer_, first, std::min(size_ - first, 2 * kReadBytes))
      .append(kJsonPaddingBytes, '\0');
  const auto past_space = [&text](size_t at) {
    while (is_json_space(text[at])) ++at;
    return at;
  };
  std::vector<JsonValue>& values = batch->values;
  values.reserve(text.size() / kUsualValueBytes);
  values.emplace_back("", JsonValue::Kind::kArray);
  for (size_t at = past_space(0); text[at] == ','; at = past_space(at)) {
    at = past_space(at + 1);
    if (text[at] != '{') break;
    if (const char* end = scan_plain_object(&text[at], values)) {
      at = end - text.data();
    } else {
      at += parser_->append_to(values, &text[at]);
      if (parser_->reader.HasParseError()) break;
    }
    values.front().set_descendants(values.size() - 1);
    ++batch->objects;
    next_ = first + at;
  }
  // After an early fault, try no batch for a while, or each fault would cost a copy of the text.
  if (2 * (next_ - first) < text.size()) no_batch_before_ = earlier_bytes_ + first + text.size();
  return batch->objects == 0 ? nullptr : std::move(batch);
}

std::string JsonStream::where() const {
  const std::string_view done(buffer_.data(), next_);
  const size_t line_start = done.rfind('\n') + 1;
  return fmt::format(
      "at line {}, column {} (byte {})", earlier_lines_ + std::ranges::count(done, '\n') + 1,
      (line_start == 0 ? earlier_columns_ : 0) + next_ - line_start + 1, earlier_bytes_ + next_);
}

void JsonStream::refuse(const std::string& fault) const {
  input_.refuse(
      fmt::format("its JSON cannot be read {}: {}. Copy or export it again.", where(), fault));
}

}  // namespace kernwire::readers
