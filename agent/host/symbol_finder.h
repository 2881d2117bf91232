#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "agent/host/inspector.h"

namespace kernwire::agent {

struct CodeAddress {
  int64_t pid = 0;
  std::string path;
  std::string version;   // see probe/file_version.h
  uint64_t address = 0;  // as the file itself has it
};

// Empty text, or a line of 0, where the file does not say.
struct SourcePlace {
  std::string function;
  std::string file;
  int64_t line = 0;
};

// Names the code at addresses. A helper process reads the files, as the program's user, so that a
// damaged one can't crash or hang the agent. It starts with the first question. Not thread-safe.
class SymbolFinder {
 public:
  // Innermost first: the functions that were inlined there, and then the one that holds them. Empty
  // if the file could not be read.
  using OnAnswer = std::function<void(const std::vector<SourcePlace>&)>;

  explicit SymbolFinder(const Inspector& inspector) : inspector_(inspector) {}

  // `on_answer` is called once, from tick() or finish().
  void ask(const CodeAddress& code, OnAnswer on_answer);
  // Never blocks.
  void tick();
  // Answers every question, waiting a limited time, and ends the helper.
  void finish();

  // 0 if there is none.
  pid_t helper() const { return pid_; }
  // Why questions went unanswered, or nothing.
  const std::string& failure() const { return failure_; }

 private:
  void start();
  void exchange();
  void stop();

  const Inspector& inspector_;
  pid_t pid_ = 0;
  UniqueFd socket_;
  std::string unsent_;
  std::string unread_;
  std::deque<OnAnswer> waiting_;
  std::string failure_;
};

}  // namespace kernwire::agent
