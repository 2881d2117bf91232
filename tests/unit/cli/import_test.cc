#include <fmt/format.h>
#include <rapidjson/document.h>
#include <zlib.h>
#include <zstd.h>

#include <numeric>
#include <random>

#include "common/import/formats/formats.h"
#include "common/import/formats/json_stream.h"
#include "common/import/formats/plain_json.h"
#include "common/import/formats/task_queue.h"
#include "common/records/batch_codec.h"
#include "tests/unit/support.h"

namespace kernwire::readers {
namespace {

using Lines = std::vector<std::string>;

// "NAME START DURATION" for each kernel, then the notes' codes.
Lines read(std::string bytes) {
  Input input("t.json", std::move(bytes));
  ScratchFile scratch;
  const StagedSource source = read_profile(input, scratch);
  Lines lines;
  for (uint64_t sequence = 1; sequence <= source.pieces.size(); ++sequence) {
    const v1::Batch batch = decode_batch(source.batch(sequence));
    const v1::Kernels& kernels = batch.kernels();
    int64_t start = 0;
    for (int i = 0; i < kernels.shape_size(); ++i) {
      const uint32_t name = batch.shapes(static_cast<int>(kernels.shape(i))).name();
      lines.push_back(fmt::format("{} {} {}", batch.names(static_cast<int>(name)),
                                  start += kernels.gpu().start_delta(i),
                                  kernels.gpu().duration(i)));
    }
    for (const v1::Note& note : batch.notes()) lines.push_back(note.code());
  }
  return lines;
}

std::string kernel(std::string_view name, std::string_view time = "1",
                   std::string_view duration = "2", std::string_view args = "") {
  return fmt::format(
      R"({{"ph": "X", "cat": "kernel", "name": "{}", "ts": {}, "dur": {}, "args": {{{}}}}})", name,
      time, duration, args);
}

std::string trace(const std::string& events, std::string_view after = "") {
  return fmt::format("{{\"traceEvents\": [\n{}\n]{}}}", events, after);
}

std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return packed.substr(0, stream.total_out);
}

std::string zstd_packed(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  return packed.substr(0, ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
}

std::string utf16(const std::u16string& text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {0, 8})
      bytes += static_cast<char>(unit >> (is_big_endian ? 8 - shift : shift));
  }
  return bytes;
}

TEST(Kineto, KeepsEveryNanosecondOfAllThreeClocks) {
  EXPECT_THAT(read(trace(kernel("k", "1712195495505582", "10.0"))),
              ElementsAre("k 1712195495505582000 10000"));
  EXPECT_THAT(read(trace(kernel("k", "1712195495505582.988", "1.2345e1"))),
              ElementsAre("k 1712195495505582988 12345"));
  const std::string base = R"(, "baseTimeNanoseconds": 1711964646000000001)";
  EXPECT_THAT(
      read(trace(kernel("k", "4458676522709.059", "0.0005") + "," + kernel("early", "-1"), base)),
      ElementsAre("k 1716423322522709060 1", "early 1711964645999999001 2000"));
  EXPECT_THAT(read(trace(kernel("k", "1712195495505582"), base)),
              ElementsAre("k 1712195495505582000 2000"));
  EXPECT_THAT(read(trace(kernel("k", "1e30", "18446744073709551.615"))),
              ElementsAre("k -1 -1", "invalid_times"));
}

TEST(Kineto, ShiftsEveryBatchWhereverTheBaseTimeIsGiven) {
  std::string events = kernel("early", "-1") + "," + kernel("untimed", "1e30");
  for (int i = 0; i < 60'000; ++i) events += "," + kernel("k", std::to_string(i));
  const std::string base = R"("baseTimeNanoseconds": 5000000)";
  const auto base_first = [&](const std::string& list) {
    return "{" + base + "," + trace(list).substr(1);
  };
  const Lines lines = read(base_first(events));
  EXPECT_EQ(lines[0], "early 4999000 2000");
  EXPECT_EQ(lines[1], "untimed -1 2000");
  EXPECT_EQ(lines[60'001], "k 64999000 2000");
  EXPECT_EQ(read(trace(events, "," + base)), lines);
  // The last event shows that the times need no base, and no time may be negative.
  const Lines absolute = read(base_first(events + "," + kernel("date", "1712195495505582")));
  EXPECT_EQ(absolute[0], "early 0 2000");
  EXPECT_EQ(absolute[60'002], "date 1712195495505583000 2000");
}

TEST(JsonValue, ReadsNumbersOfEveryLength) {
  const std::string digits = "918273645509182736";
  for (size_t length = 1; length <= digits.size(); ++length) {
    const std::string number = digits.substr(0, length);
    EXPECT_EQ(scaled_number(number, 0), std::stoll(number));
    for (size_t at = 0; at < length; ++at) {
      for (const char other : {'/', ':', '?', '\xca'})
        EXPECT_EQ(scaled_number(std::string(number).replace(at, 1, 1, other), 0), kNoNumber);
    }
  }
}

TEST(Kineto, ReadsEveryEncodingAlike) {
  const std::string plain = trace(kernel("é😀"));
  const std::u16string wide =
      uR"({"TRACEEVENTS":[{"PH":"X","Cat":"Kernel","name":"é😀","ts":1,"dur":2}]})";
  for (const std::string& bytes :
       {plain, "\xef\xbb\xbf\r\n" + plain + "\r\n", "[" + kernel("é😀") + ",\r\n]", gzipped(plain),
        zstd_packed(plain), gzipped(gzipped(plain)) + std::string(9, '\0'),
        gzipped(plain.substr(0, 30)) + gzipped(plain.substr(30)),
        zstd_packed(plain.substr(0, 30)) + zstd_packed(plain.substr(30)),
        utf16(u"\ufeff" + wide, false), utf16(u"\ufeff" + wide, true),
        gzipped(utf16(u"\ufeff" + wide, false))}) {
    EXPECT_THAT(read(bytes), ElementsAre("é😀 1000 2000"));
  }
}

TEST(Utf16, JoinsACharacterThatComesInPieces) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    std::string rest = utf16(u"é😀z", order == std::endian::big);
    const ByteSource decoder = utf16_decoder(
        [&rest](std::string& out) {
          if (rest.empty()) return false;
          out += rest.front();
          rest.erase(0, 1);
          return true;
        },
        order);
    std::string text;
    while (decoder(text)) {
    }
    EXPECT_EQ(text, "é😀z");
  }
}

TEST(Utf16, IsRefusedWithNoMarkOrWithHalfACharacter) {
  for (const char16_t* text : {uR"({"traceEvents":[]})", u"method,gputime\nk,1.5\n",
                               u"Start,Duration,Name\ns,us,\n1.5,2.5,k\n"}) {
    EXPECT_ERROR(read(utf16(text, false)), kInvalid, "with a byte-order mark");
  }
  for (const char16_t half : {u'\xd83d', u'\xde00'}) {
    EXPECT_ERROR(read(utf16(std::u16string(u"\ufeff[\"") + half + u"\"]", false)), kInvalid,
                 "half of a character");
  }
}

TEST(Kineto, ReadsTheBadJsonThatSomeVersionsWrite) {
  EXPECT_THAT(read(trace(kernel(R"(a\ud800b)", "1", "2", R"("a": inf, "b": -nan, "c": , "d": nan)"),
                         R"(, "traceName": "C:\logs\users")")),
              ElementsAre("a\xef\xbf\xbd"
                          "b 1000 2000"));
}

TEST(Kineto, ReadsNamesThatWereNotEscaped) {
  for (const std::string name :
       {R"(load "train")", "a\1b\tc\nd", R"(f("a", "b")(1): <module>)", R"({"k": "v", "l": [1]})",
        R"(say "")", R"(")", R"(dir\)", R"(\(x\) "y")", R"(["a"], {"b"})"}) {
    const std::string event = kernel(name, "1", "2", "\"stack\": \"x\1 \"y\" z\", \"a\": inf");
    EXPECT_THAT(read(trace(event + "," + kernel("next") + "," + event)),
                ElementsAre(name + " 1000 2000", "next 1000 2000", name + " 1000 2000"));
  }
}

TEST(Kineto, MendsNamesAcrossBuffersAndUpToACut) {
  const std::string event = kernel(R"(load "train", "test")");
  std::string events = event;
  for (int i = 1; i < 20'000; ++i) events += ",\n" + event;
  EXPECT_EQ(std::ranges::count(read(trace(events)), R"(load "train", "test" 1000 2000)"), 20'000);
  const std::string whole = trace(kernel("k") + "," + event);
  for (size_t size = whole.find(event); size < whole.find(event) + event.size(); ++size)
    ASSERT_THAT(read(whole.substr(0, size)), ElementsAre("k 1000 2000", "truncated_file")) << size;
}

TEST(Kineto, DoesNotTakeDamageForAName) {
  for (const auto& [good, bad] :
       {std::pair(R"("k", )", R"("k, )"), std::pair(R"("k", )", R"("k" )"),
        std::pair(R"("kernel", )", R"("kernel" )")}) {
    std::string text = trace(kernel("k") + "," + kernel("next"));
    text.replace(text.find(good), std::string_view(good).size(), bad);
    EXPECT_THROW(read(text), Error) << text;
  }
}

TEST(Kineto, GivesTheWholeEventsOfAFileCutAnywhere) {
  const std::string first =
      kernel(R"(\u00e9\ud83d\ude00]})", "1.5e0", "2", R"("a": [true, null, -1], "b": {})");
  const std::string whole = trace(first + ",\n" + kernel("b"), R"(, "version": 12)");
  const size_t first_end = whole.find(first) + first.size();
  for (size_t size = whole.find(':'); size < whole.size(); ++size) {
    const size_t events = size < first_end ? 0 : size < whole.rfind("\n]") ? 1 : 2;
    const Lines lines = read(whole.substr(0, size));
    ASSERT_THAT(lines, Contains("truncated_file")) << size;
    ASSERT_EQ(lines.size(), std::max<size_t>(events, 1) + 1) << size;  // or the note no_kernels
  }
}

TEST(Kineto, ReadsAcrossBuffersAndNotesACutArchive) {
  std::string events = kernel("k0");
  constexpr int kEvents = 60'000;
  for (int i = 1; i < kEvents; ++i)
    events += "," + kernel(fmt::format("k\\u00e9{}", i), std::to_string(i));
  for (const std::string& packed : {gzipped(trace(events)), zstd_packed(trace(events))}) {
    const Lines lines = read(packed);
    EXPECT_EQ(lines.size(), kEvents);
    EXPECT_EQ(lines.back(), "ké59999 59999000 2000");
    Lines cut = read(packed.substr(0, packed.size() / 2));
    EXPECT_EQ(cut.back(), "truncated_file");
    EXPECT_GT(cut.size(), kEvents / 3);
    EXPECT_TRUE(std::equal(cut.begin(), cut.end() - 1, lines.begin()));
  }
  EXPECT_ERROR(read(gzipped(trace(events + "\n\n ?"))), kInvalid, "at line 4, column 2");
}

TEST(Kineto, RefusesWhatIsCorruptOrPastALimit) {
  EXPECT_ERROR(read(trace(kernel("k", "1x"))), kInvalid,
               "t.json: its JSON cannot be read at line 2, column 50");
  EXPECT_ERROR(read(trace("7")), kInvalid, "an event should be an object");
  EXPECT_ERROR(read(trace("") + "{}"), kInvalid, "more follows the end");
  EXPECT_ERROR(read(R"({"traceEvents": 3})"), kInvalid, "should be an array");
  EXPECT_ERROR(read(trace(kernel("k", std::string(100'000, '[')))), kInvalid,
               "limit of 256 levels");
  EXPECT_ERROR(read(trace(kernel(std::string(17 << 20, 'k')))), kInvalid, "limit of 16.0 MiB");
  EXPECT_THAT(read(trace(kernel(std::string(kMaxNameBytes + 1, 'k')))),
              ElementsAre(std::string(kMaxNameBytes, 'k') + " 1000 2000", "names_cut"));
}

std::string outline(const JsonValue& value) {
  std::string text =
      fmt::format("{}={}:{}{}(", value.key(), value.text(), value.is_object(), value.is_array());
  for (const JsonValue& item : value) text += outline(item);
  return text + ")";
}

TEST(PlainJson, TakesNothingThatRapidJsonRefusesOrReadsOtherwise) {
  const std::string event =
      R"({"name": "longer than sixteen bytes: é", "ts":17121954955055829.25,"n": -0, "": "",)"
      "\r\n\t"
      R"("args": {"grid": [10, [], {}, [true, false, null] ], "x": 0.5 } })";
  int taken = 0;
  const auto check = [&taken](const std::string& json) {
    const std::string padded = json + std::string(kJsonPaddingBytes, '\0');
    std::vector<JsonValue> values;
    const char* end = scan_plain_object(padded.data(), values);
    ASSERT_EQ(values.empty(), end == nullptr) << json;
    if (end == nullptr) return;
    ++taken;
    // No repair may make up for a fault.
    const std::string object(padded.data(), end);
    ASSERT_FALSE(rapidjson::Document().Parse(object.data(), object.size()).HasParseError()) << json;
    Input input("t.json", object);
    ASSERT_EQ(outline(values.front()), outline(JsonStream(input).value())) << json;
  };
  check(event);
  ASSERT_EQ(taken, 1);
  for (size_t at = 1; at < event.size(); ++at) {
    check(event.substr(0, at));
    check(std::string(event).erase(at, 1));
    for (const char c : std::string_view("\0\1\n \"\\,:[]{}-+.01eEnx\xff", 22)) {
      check(std::string(event).replace(at, 1, 1, c));
      check(std::string(event).insert(at, 1, c));
    }
  }
  check("{\"n\": " + std::string(400, '9') + "}");
  EXPECT_GT(taken, 1000);
}

TEST(TaskQueue, KeepsTheOrderAndStopsAtAFailure) {
  std::vector<int> done;
  std::vector<int> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  TaskQueue queue;
  for (const int i : expected) queue.add([&done, i] { done.push_back(i); });
  queue.wait_for_all();
  EXPECT_EQ(done, expected);
  const auto fail = [&] {
    queue.add([] { throw Error(ErrorCode::kExhausted, "full"); });
    queue.add([&done] { done.clear(); });
    queue.wait_for_all();
  };
  EXPECT_ERROR(fail(), kExhausted, "full");
  EXPECT_EQ(done, expected);
}

TEST(Input, RefusesAFileThatUnpacksOutOfAllProportion) {
  const std::string frame = zstd_packed(std::string(16 << 20, ' '));
  std::string bomb = zstd_packed("{\"traceEvents\": [");
  for (int i = 0; i < 100; ++i) bomb += frame;
  Input input("bomb", bomb);
  EXPECT_ERROR(while (!input.read().empty()){}, kInvalid, "limit of 1,000 times its size");
}

TEST(RangeSorter, FindsDepthsInAnyOrderInMemoryOrOnDisk) {
  std::mt19937 random(7117);  // NOLINT(bugprone-random-generator-seed)
  std::deque<Name> depths;
  std::vector<Range> ranges;
  const std::function<void(int64_t, int64_t, int64_t, int)> fill = [&](int64_t thread,
                                                                       int64_t start, int64_t end,
                                                                       int depth) {
    // Siblings touch, and a child may share one end with its parent.
    while (end - start > 2) {
      const auto length = static_cast<int64_t>(1 + random() % (end - start - 1));
      ranges.push_back({{start, length}, {1, thread}, &depths.emplace_back(std::to_string(depth))});
      fill(thread, start, start + length, depth + 1);
      start += length;
    }
  };
  for (int64_t thread = 0; thread < 3; ++thread) fill(thread, 0, 3000, 0);
  std::ranges::shuffle(ranges, random);
  for (const size_t in_memory : {7, 2000, 1 << 20}) {
    RangeSorter sorter(in_memory);
    for (const Range& range : ranges) sorter.add(range);
    size_t seen = 0;
    sorter.drain([&](const Range& range, int64_t depth) {
      EXPECT_EQ(range.name->text(), std::to_string(depth));
      ++seen;
    });
    EXPECT_EQ(seen, ranges.size());
  }
}

TEST(RangeSorter, PutsRangesWithTheSameTimesInsideTheEarlierOnes) {
  std::deque<Name> depths;
  RangeSorter sorter(3);
  for (int depth = 0; depth < 20; ++depth) {
    const Name* name = &depths.emplace_back(std::to_string(depth));
    for (const int64_t start : {50, 10}) sorter.add({{start, 5}, {1, 1}, name, nullptr, name});
  }
  size_t seen = 0;
  sorter.drain([&](const Range& range, int64_t depth) {
    EXPECT_EQ(range.name->text(), std::to_string(depth));
    EXPECT_EQ(range.kind, range.name);
    ++seen;
  });
  EXPECT_EQ(seen, 40);
}

}  // namespace
}  // namespace kernwire::readers
