// What NVTX events mean, apart from the many forms in which NVTX delivers them.
// All of it is thread-safe.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent/probe/writer.h"

namespace kernwire::probe::nvtx {

constexpr int64_t kNow = 0;

// A copy that lives for good, as the handle of a domain or a registered string. The same text
// gives the same handle.
const Text* register_text(std::string_view text);

// A null domain is the default one. push() and pop() return the level, as NVTX specifies.
int push(const Text* domain, const Text& name);
int push(const Text* domain, const char* name);
int pop(const Text* domain);
uint64_t start_range(const Text* domain, const Text& name);
void end_range(uint64_t id);
void mark(const Text* domain, const Text& name);

// Beyond NVTX: a pop at an earlier time, a pop that leaves no range, and a range that ends now on
// another thread.
int pop_at(const Text* domain, int64_t time);
void withdraw(const Text* domain);
void add_range(const Text* domain, const Text& name, int64_t start, uint32_t thread);

}  // namespace kernwire::probe::nvtx
