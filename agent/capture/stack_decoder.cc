#include "agent/capture/stack_decoder.h"

#include <algorithm>
#include <climits>

namespace kernwire::agent {
namespace {

constexpr size_t kMostInlined = 64;

int64_t line_or_null(uint64_t line) {
  return line == 0 || line > INT32_MAX ? kNull : static_cast<int64_t>(line);
}

}  // namespace

bool StackDecoder::add(const probe::FrameRecord& frame, const NameTable& names) {
  if (symbols_.size() == probe::kMostDistinctFrames || !names[frame.name] || !names[frame.path]) {
    return false;
  }
  const std::string name = names[frame.name]->text().substr(0, PATH_MAX);
  const std::string path = names[frame.path]->text().substr(0, PATH_MAX);
  if (frame.is_python != 0) {
    symbols_.push_back(
        {table_.frame(outbox_.records(), {true, name, path, line_or_null(frame.place)})});
    return true;
  }
  finder_.ask({observed_.pid, path, name, frame.place},
              [self = shared_from_this(), index = symbols_.size(), path](const auto& places) {
                self->name_native_frame(index, path, places);
              });
  symbols_.emplace_back();
  return true;
}

bool StackDecoder::add(const probe::StackRecord& stack, std::string_view frame_ids) {
  std::vector<probe::FrameId> frames(stack.depth);
  frame_ids.copy(reinterpret_cast<char*>(frames.data()), frames.size() * sizeof(probe::FrameId));
  const auto is_unknown = [this](probe::FrameId id) { return id == 0 || id > symbols_.size(); };
  if (stacks_ == probe::kMostStacks || stack.forward > stacks_ ||
      frames.size() > probe::kMostNativeFrames + probe::kMostPythonFrames ||
      frames_in_stacks_ + frames.size() > probe::kMostFramesInStacks ||
      std::ranges::any_of(frames, is_unknown)) {
    return false;
  }
  frames_in_stacks_ += frames.size();
  waiting_.push_back({stored_stack(++stacks_), stored_stack(stack.forward), std::move(frames)});
  add_finished_stacks();
  return true;
}

void StackDecoder::name_native_frame(size_t index, const std::string& library,
                                     const std::vector<SourcePlace>& places) {
  std::vector<int64_t>& symbols = symbols_[index];
  for (const SourcePlace& place : std::span(places).last(std::min(places.size(), kMostInlined))) {
    symbols.push_back(table_.frame(
        outbox_.records(), {false, place.function, place.file, line_or_null(place.line), library}));
  }
  if (places.empty()) {
    symbols.push_back(table_.frame(outbox_.records(), {.library = library}));
    if (finder_.failure().empty()) observed_.stacks.unread_files.add(library);
    observed_.stacks.naming_failure = finder_.failure();
  }
  add_finished_stacks();
  outbox_.ship_if_full();
}

void StackDecoder::add_finished_stacks() {
  const auto is_named = [this](probe::FrameId id) { return !symbols_[id - 1].empty(); };
  for (; !waiting_.empty() && std::ranges::all_of(waiting_.front().frames, is_named);
       waiting_.pop_front()) {
    const WaitingStack& stack = waiting_.front();
    std::vector<int64_t> symbols;
    for (const probe::FrameId id : stack.frames) {
      symbols.insert(symbols.end(), symbols_[id - 1].begin(), symbols_[id - 1].end());
    }
    outbox_.records().add_stack(observed_.process, stack.number, symbols, stack.forward);
    outbox_.ship_if_full();
  }
}

}  // namespace kernwire::agent
