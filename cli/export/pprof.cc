// pprof's profile.proto. A Profile's fields may come in any order, so each string, function and
// location is written when it is first used.
#include <google/protobuf/unknown_field_set.h>

#include <map>
#include <ranges>

#include "cli/export/stack_writer.h"

namespace kernwire::cli {
namespace {

using Fields = google::protobuf::UnknownFieldSet;

// The numbers of the fields that we write, by message.
struct Profile {
  enum {
    kSampleType = 1,
    kSample = 2,
    kMapping = 3,
    kLocation = 4,
    kFunction = 5,
    kStringTable = 6,
    kDefaultSampleType = 14
  };
};
struct ValueType {
  enum { kType = 1, kUnit = 2 };
};
struct Sample {
  enum { kLocationId = 1, kValue = 2, kLabel = 3 };
};
struct Label {
  enum { kKey = 1, kText = 2 };
};
struct Mapping {
  enum { kId = 1, kFilename = 5, kHasFunctions = 7 };
};
struct Location {
  enum { kId = 1, kMappingId = 2, kLine = 4 };
};
struct Line {
  enum { kFunctionId = 1, kLine = 2 };
};
struct Function {
  enum { kId = 1, kName = 2, kFilename = 4 };
};

std::string encoded(const Fields& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

std::string message_of(std::initializer_list<std::pair<int, int64_t>> numbers) {
  Fields fields;
  for (const auto& [field, value] : numbers) fields.AddVarint(field, value);
  return encoded(fields);
}

class PprofWriter final : public StackWriter {
 public:
  PprofWriter(Output& output, StackWeight weight) : output_(output) {
    output.compress();
    string("");
    const bool is_gpu = weight == StackWeight::kGpuTime;
    add_sample_type(is_gpu ? "launches" : "samples", "count");
    add_sample_type(is_gpu ? "gpu" : "time", "nanoseconds");
    output_.write(message_of({{Profile::kDefaultSampleType, string(is_gpu ? "gpu" : "samples")}}));
  }

  void add(const WeightedStack& stack) override {
    Fields sample;
    for (const StackFrame& frame : stack.frames | std::views::reverse)
      sample.AddVarint(Sample::kLocationId, location(frame));
    sample.AddVarint(Sample::kValue, stack.count);
    sample.AddVarint(Sample::kValue, stack.time_ns.value_or(0));
    if (!stack.state.empty()) {
      sample.AddLengthDelimited(Sample::kLabel, message_of({{Label::kKey, string("state")},
                                                            {Label::kText, string(stack.state)}}));
    }
    write(Profile::kSample, encoded(sample));
  }

 private:
  void write(int field, const std::string& bytes) {
    Fields profile;
    profile.AddLengthDelimited(field, bytes);
    output_.write(encoded(profile));
  }

  void add_sample_type(const std::string& type, const std::string& unit) {
    write(Profile::kSampleType,
          message_of({{ValueType::kType, string(type)}, {ValueType::kUnit, string(unit)}}));
  }

  int64_t string(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, std::ssize(strings_));
    if (is_new) write(Profile::kStringTable, text);
    return entry->second;
  }

  // Every location has one, so that pprof looks for no program to take symbols from.
  int64_t mapping(const std::string& library) {
    const auto [entry, is_new] = mappings_.try_emplace(library, std::ssize(mappings_) + 1);
    if (is_new) {
      write(Profile::kMapping, message_of({{Mapping::kId, entry->second},
                                           {Mapping::kFilename, string(library)},
                                           {Mapping::kHasFunctions, 1}}));
    }
    return entry->second;
  }

  int64_t function(const StackFrame& frame) {
    const std::pair key(string(frame.name()), string(frame.file));
    const auto [entry, is_new] = functions_.try_emplace(key, std::ssize(functions_) + 1);
    if (is_new) {
      write(Profile::kFunction, message_of({{Function::kId, entry->second},
                                            {Function::kName, key.first},
                                            {Function::kFilename, key.second}}));
    }
    return entry->second;
  }

  int64_t location(const StackFrame& frame) {
    const auto [entry, is_new] = locations_.try_emplace(frame, std::ssize(locations_) + 1);
    if (!is_new) return entry->second;
    Fields fields;
    fields.AddVarint(Location::kId, entry->second);
    fields.AddVarint(Location::kMappingId, mapping(frame.library));
    fields.AddLengthDelimited(Location::kLine, message_of({{Line::kFunctionId, function(frame)},
                                                           {Line::kLine, frame.line}}));
    write(Profile::kLocation, encoded(fields));
    return entry->second;
  }

  Output& output_;
  std::map<std::string, int64_t> strings_;
  std::map<std::string, int64_t> mappings_;
  std::map<std::pair<int64_t, int64_t>, int64_t> functions_;  // by name and file
  std::map<StackFrame, int64_t> locations_;
};

}  // namespace

std::unique_ptr<StackWriter> make_pprof_writer(Output& output, StackWeight weight) {
  return std::make_unique<PprofWriter>(output, weight);
}

}  // namespace kernwire::cli
