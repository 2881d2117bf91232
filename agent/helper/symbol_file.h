#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <string>
#include <vector>

#include "agent/host/symbol_finder.h"

namespace kernwire::helper {

// The symbols and debug information of one program or library, or of its separate debug file.
class SymbolFile {
 public:
  // Null if it can't be read as ELF.
  static std::shared_ptr<SymbolFile> open(const std::string& path);

  // Empty if it has none.
  std::string_view build_id() const;
  // At least one, as SymbolFinder gives them. `address` is as the file itself has it.
  std::vector<agent::SourcePlace> places_at(uint64_t address) const;

 private:
  template <typename Value>
  struct Extent {
    uint64_t start;
    uint64_t end;
    Value value;
  };

  template <typename Value>
  static const Value* find(const std::vector<Extent<Value>>& extents, uint64_t address);
  void list_functions();
  void list_units();

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  Dwarf_Addr debug_bias_ = 0;
  // libdw searches the symbols one by one, and finds units only by a table that Clang leaves out.
  std::vector<Extent<const char*>> functions_;
  std::vector<Extent<Dwarf_Die>> units_;
};

}  // namespace kernwire::helper
