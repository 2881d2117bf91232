#include "server/engine/derive/kept_summary.h"

#include <zstd.h>

#include <bit>

#include "common/os/checksum.h"
#include "common/os/error.h"
#include "kernwire/internal/summary.pb.h"

namespace kernwire::engine::derive {
namespace {

// Wraps round, and so is undone by sum().
int64_t difference(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

int64_t sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

void pack(const Tally& tally, internal::PackedTally& packed) {
  const size_t width = tally.layout().columns.size(), rows = tally.size();
  packed.mutable_cells()->Reserve(static_cast<int>(width * rows));
  for (size_t column = 0; column < width; ++column) {
    for (size_t row = 0; row < rows; ++row)
      packed.add_cells(
          difference(tally.row(row)[column], row == 0 ? 0 : tally.row(row - 1)[column]));
  }
  for (size_t row = 0; row < rows; ++row) {
    for (const Histogram& histogram : tally.histograms(row)) {
      packed.add_figures(std::ssize(histogram.bins));
      if (histogram.bins.empty()) continue;
      for (const int64_t figure : {histogram.total, histogram.least, histogram.most})
        packed.add_figures(figure);
      packed.add_squares(histogram.squares);
      for (int64_t last = 0; const Histogram::Bin& bin : histogram.bins) {
        packed.add_bins(bin.number - std::exchange(last, bin.number));
        packed.add_counts(bin.count);
      }
    }
  }
}

void unpack_tally(const internal::PackedTally& packed, Tally& tally) {
  const size_t width = tally.layout().columns.size(), rows = packed.cells_size() / width;
  if (tally.layout().rows == Layout::kListed) {
    const std::span<int64_t> all = tally.add_rows(rows);
    const int64_t* change = packed.cells().data();
    for (size_t column = 0; column < width; ++column) {
      int64_t value = 0;
      for (size_t row = 0; row < rows; ++row)
        all[row * width + column] = value = sum(value, *change++);
    }
    return;
  }
  std::vector<int64_t> cells(width);
  const int64_t* figure = packed.figures().data();
  const double* squares = packed.squares().data();
  const int64_t *number = packed.bins().data(), *count = packed.counts().data();
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < width; ++column)
      cells[column] = sum(cells[column], packed.cells().data()[column * rows + row]);
    for (Histogram& histogram :
         std::span(tally.add_row(cells.data()), tally.layout().histograms.size())) {
      histogram.bins.resize(*figure++);
      if (histogram.bins.empty()) continue;
      for (int64_t* each : {&histogram.total, &histogram.least, &histogram.most}) *each = *figure++;
      histogram.squares = *squares++;
      for (int64_t last = 0; Histogram::Bin & bin : histogram.bins) {
        bin = {last += *number++, *count++};
        histogram.count += bin.count;
      }
    }
  }
}

void put(internal::Interval& message, const Interval& interval) {
  message.set_from(interval.from);
  message.set_to(interval.to);
}

Interval interval_of(const internal::Interval& message) {
  return {message.from(), message.to()};
}

}  // namespace

std::string KeptSummary::serialise(uint64_t key, const Footprint& footprint,
                                   const Summary& summary) {
  internal::PackedSummary body;
  for (const Tally& tally : summary.tallies) pack(tally, *body.add_tallies());
  for (const auto& [text_key, text] : summary.texts) body.add_texts(text);
  const std::string plain = body.SerializeAsString();

  internal::SummaryFile file;
  file.set_key(key);
  for (const Interval& time : footprint.times) put(*file.add_times(), time);
  for (const auto& [owner, interval] : footprint.correlations) {
    internal::SummaryFile::Correlations& entry = *file.add_correlations();
    entry.set_process(owner.first);
    entry.set_table(owner.second);
    put(*entry.mutable_numbers(), interval);
  }
  for (const std::string& given : footprint.givens) file.add_givens(given);
  put(*file.mutable_asked(), footprint.asked);
  put(*file.mutable_chosen(), footprint.chosen);
  std::string& frame = *file.mutable_zstd();
  frame.resize(ZSTD_compressBound(plain.size()));
  const size_t size = ZSTD_compress(frame.data(), frame.size(), plain.data(), plain.size(), 1);
  if (ZSTD_isError(size) != 0) throw Error(ErrorCode::kInternal, ZSTD_getErrorName(size));
  frame.resize(size);
  const std::string bytes = file.SerializeAsString();
  const auto crc = std::bit_cast<std::array<char, 4>>(crc_of(bytes));
  return bytes + std::string(crc.begin(), crc.end());
}

std::optional<KeptSummary> KeptSummary::parse(std::string bytes) {
  std::array<char, 4> crc{};
  if (bytes.size() < crc.size()) return std::nullopt;
  bytes.copy(crc.data(), crc.size(), bytes.size() - crc.size());
  bytes.resize(bytes.size() - crc.size());
  internal::SummaryFile file;
  if (crc_of(bytes) != std::bit_cast<uint32_t>(crc) || !file.ParseFromString(bytes) ||
      file.times_size() != kTables)
    return std::nullopt;
  KeptSummary kept = {file.key(), {}, std::move(*file.mutable_zstd())};
  std::ranges::transform(file.times(), kept.footprint.times.begin(), interval_of);
  for (const auto& entry : file.correlations())
    kept.footprint.correlations[{entry.process(), entry.table()}] = interval_of(entry.numbers());
  kept.footprint.givens.insert(file.givens().begin(), file.givens().end());
  kept.footprint.asked = interval_of(file.asked());
  kept.footprint.chosen = interval_of(file.chosen());
  return kept;
}

Summary KeptSummary::unpack(const std::vector<Layout>& layouts) const {
  std::string plain(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  internal::PackedSummary body;
  if (ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) != plain.size() ||
      !body.ParseFromString(plain)) {
    throw Error(ErrorCode::kInternal,
                "a kept summary can't be read, though its checksum is right.");
  }
  Summary summary(layouts);
  for (int i = 0; i < body.tallies_size(); ++i)
    unpack_tally(body.tallies(i), summary.tallies.at(i));
  for (std::string& text : *body.mutable_texts()) {
    const int64_t text_key = key_of(text);
    summary.texts.try_emplace(text_key, std::move(text));
  }
  return summary;
}

}  // namespace kernwire::engine::derive
