#include "server/engine/derive/names.h"

#include <algorithm>
#include <initializer_list>

#include "server/engine/derive/values.h"

namespace kernwire::engine::derive {
namespace {

using Words = std::initializer_list<std::string_view>;
constexpr size_t kNowhere = std::string_view::npos;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool is_letter(char c) {
  return lower(c) >= 'a' && lower(c) <= 'z';
}

bool is_hexadecimal(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'f');
}

std::string lowered(std::string_view text) {
  std::string copy(text);
  std::ranges::transform(copy, copy.begin(), lower);
  return copy;
}

bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [text](auto start) { return text.starts_with(start); });
}

bool allocates(std::string_view name) {
  if (name.find("Async") != kNowhere || name.find("Pool") != kNowhere) return false;
  if (name.starts_with("cuMem"))
    return starts_with_any(name.substr(5), {"Alloc", "Free", "HostAlloc"});
  return starts_with_any(name, {"cuda", "hip"}) &&
         starts_with_any(name.substr(name.starts_with("hip") ? 3 : 4),
                         {"Malloc", "Free", "HostAlloc", "HostMalloc", "HostFree", "HostRegister",
                          "HostUnregister"});
}

std::string_view without_last(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::string_view without_number(std::string_view text) {
  while (!text.empty() && is_digit(text.back())) text.remove_suffix(1);
  return text;
}

// Drops " #12" from the end.
std::string_view without_counter(std::string_view text) {
  const std::string_view rest = without_number(text);
  if (rest.size() == text.size() || !rest.ends_with('#')) return text;
  return without_last(rest.substr(0, rest.size() - 1), " \t\n\f\r");
}

// Drops the number from "step 12".
std::string_view without_iteration(std::string_view text) {
  if (text.empty() || !is_digit(text.back())) return text;
  const std::string_view rest = without_last(without_number(text), " _:=-");
  size_t first = rest.size();
  while (first > 0 && is_letter(rest[first - 1])) --first;
  const Words counted = {"step", "iter", "iteration", "epoch", "batch", "frame"};
  const auto is_last_word = [&](std::string_view word) {
    return std::ranges::equal(rest.substr(first), word, {}, lower);
  };
  return std::ranges::any_of(counted, is_last_word) ? rest : text;
}

// `is_beside_id` says that only a hyphen is between it and the id before it.
bool is_id(std::string_view word, bool is_beside_id) {
  const auto digits = std::ranges::count_if(word, is_digit);
  if (word.starts_with("0x")) word.remove_prefix(2);
  if (std::ranges::all_of(word, is_hexadecimal))
    return is_beside_id || word.size() >= (digits > 0 ? 4 : 8);
  return word.size() >= 12 && digits > 0 && word.find_first_of("0123456789") + digits < word.size();
}

}  // namespace

CallKind kind_of_call(std::string_view name) {
  const auto has = [name](std::string_view part) { return name.find(part) != kNowhere; };
  const bool launches = has("LaunchKernel") || has("LaunchCooperativeKernel") || has("GraphLaunch");
  const Words waiting_frees = {"cudaFree",  "cudaFreeHost", "hipFree",      "hipHostFree",
                               "cuMemFree", "cuMemFree_v2", "cuMemFreeHost"};
  return {.synchronises = has("Synchronize"),
          .is_async = has("Async"),
          .mentions_memory = lowered(name).find("mem") != kNowhere,
          .mentions_launch = has("Launch"),
          .mentions_graph = has("Graph"),
          .launches_kernels = launches,
          .gives_work = launches || ((has("Memcpy") || has("Memset")) && !has("Node")),
          .waits_for_event = has("StreamWaitEvent"),
          .allocates = allocates(name),
          .gives_back = has("Free") || has("Unregister"),
          .frees_and_waits = std::ranges::count(waiting_frees, name) > 0,
          .begins_capture = has("BeginCapture"),
          .ends_capture = has("EndCapture")};
}

std::string label_of(std::string_view name) {
  size_t at = name.find(", ");
  while (at != kNowhere &&
         !starts_with_any(name.substr(at + 2), {"seq = ", "op_id = ", "sizes = "}))
    at = name.find(", ", at + 1);
  if (at == kNowhere) return std::string(without_iteration(without_counter(name)));
  std::string label(without_counter(name.substr(0, at)));
  label += name.substr(std::min(name.find('\n', at), name.size()));
  return std::string(without_iteration(label));
}

std::string pattern_of(std::string_view label) {
  std::string pattern;
  pattern.reserve(label.size());
  bool is_after_id = false;
  for (size_t at = 0; at < label.size();) {
    size_t end = at;
    while (end < label.size() && (is_digit(label[end]) || is_letter(label[end]))) ++end;
    if (end == at) {
      is_after_id = is_after_id && label[at] == '-' && pattern.ends_with('*');
      pattern += label[at++];
      continue;
    }
    const std::string_view word = label.substr(at, end - at);
    const bool follows_id = std::exchange(is_after_id, is_id(word, is_after_id));
    if (is_after_id && follows_id) {
      pattern.pop_back();
    } else if (is_after_id) {
      pattern += '*';
    } else {
      for (size_t i = 0; i < word.size(); ++i) {
        if (!is_digit(word[i]) || i == 0 || !is_digit(word[i - 1]))
          pattern += is_digit(word[i]) ? '*' : word[i];
      }
    }
    at = end;
  }
  return pattern;
}

int64_t form_of(std::string_view name) {
  uint64_t hash = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!is_digit(name[i]) || i == 0 || !is_digit(name[i - 1]))
      hash = mix(hash, is_digit(name[i]) ? '0' : name[i]);
  }
  return static_cast<int64_t>(hash >> 1);
}

bool is_data_loader(std::string_view label) {
  const std::string text = lowered(label);
  const auto has = [&text](std::string_view first, std::string_view second) {
    for (size_t at = text.find(first); at != kNowhere; at = text.find(first, at + 1)) {
      const std::string_view rest = std::string_view(text).substr(at + first.size());
      if (rest.starts_with(second) || (!rest.empty() && rest.substr(1).starts_with(second)))
        return true;
    }
    return false;
  };
  return has("data", "load") || has("load", "data") || has("load", "batch");
}

}  // namespace kernwire::engine::derive
