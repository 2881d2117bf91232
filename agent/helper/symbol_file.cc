#include "agent/helper/symbol_file.h"

#include <dwarf.h>

#include <algorithm>

#include "common/cuda/kernel_names.h"

namespace kernwire::helper {
namespace {

constexpr int kDeepestScope = 256;

constexpr Dwfl_Callbacks kCallbacks = {.find_elf = dwfl_build_id_find_elf,
                                       .find_debuginfo = dwfl_standard_find_debuginfo,
                                       .section_address = dwfl_offline_section_address};

const char* text_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(&entry, attribute, &found));
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, attribute, &found), &number);
  return number;
}

// Without what a compiler appends to a copy or a part of a function, such as ".isra.0" or ".cold".
std::string readable(std::string_view symbol) {
  return demangle(std::string(symbol.substr(0, symbol.find_first_of(".@", 1))));
}

std::string function_name(Dwarf_Die& function) {
  if (const char* mangled = text_of(function, DW_AT_linkage_name)) return readable(mangled);
  const char* name = text_of(function, DW_AT_name);
  return name != nullptr ? name : "";
}

std::string source_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  const char* folder = text_of(unit, DW_AT_comp_dir);
  return (fs::path(folder != nullptr ? folder : "") / file).lexically_normal();
}

// Adds the function that holds the address, and then those inlined there, outermost first.
// dwarf_getscopes() would miss a lambda, whose entry may lie in that of an unrelated function.
bool find_functions(Dwarf_Die& parent, uint64_t address, std::vector<Dwarf_Die>& found, int depth) {
  Dwarf_Die child;
  if (depth > kDeepestScope || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    const bool holds_it = is_function && dwarf_haspc(&child, address) == 1;
    if (holds_it) found.push_back(child);
    const bool may_hold_it = holds_it || tag != DW_TAG_inlined_subroutine;
    if ((may_hold_it && find_functions(child, address, found, depth + 1)) || holds_it) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

}  // namespace

std::shared_ptr<SymbolFile> SymbolFile::open(const std::string& path) {
  auto file = std::make_shared<SymbolFile>();
  file->session_.reset(dwfl_begin(&kCallbacks));
  if (!file->session_) return nullptr;
  file->module_ = dwfl_report_elf(file->session_.get(), path.c_str(), path.c_str(), -1, 0, true);
  if (file->module_ == nullptr) return nullptr;
  dwfl_report_end(file->session_.get(), nullptr, nullptr);
  file->list_functions();
  file->list_units();
  return file;
}

std::string_view SymbolFile::build_id() const {
  const unsigned char* bytes = nullptr;
  GElf_Addr address = 0;
  const int size = dwfl_module_build_id(module_, &bytes, &address);
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(std::max(0, size))};
}

void SymbolFile::list_functions() {
  const int count = dwfl_module_getsymtab(module_);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* name =
        dwfl_module_getsym_info(module_, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
      functions_.push_back({start, start + symbol.st_size, name});
    }
  }
  // Of several names for one function, the last is then a global one.
  std::ranges::stable_sort(functions_, {}, &Extent<const char*>::start);
}

void SymbolFile::list_units() {
  Dwarf* debug = dwfl_module_getdwarf(module_, &debug_bias_);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  while (dwarf_get_units(debug, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
      // A linker puts the code that it has discarded at 0.
      if (start != 0 && start < end) units_.push_back({start, end, entry});
    }
  }
  // Of several units with one template function, the linker kept the first.
  std::ranges::reverse(units_);
  std::ranges::stable_sort(units_, {}, &Extent<Dwarf_Die>::start);
}

template <typename Value>
const Value* SymbolFile::find(const std::vector<Extent<Value>>& extents, uint64_t address) {
  const auto after = std::ranges::upper_bound(extents, address, {}, &Extent<Value>::start);
  return after != extents.begin() && address < (after - 1)->end ? &(after - 1)->value : nullptr;
}

std::vector<agent::SourcePlace> SymbolFile::places_at(uint64_t address) const {
  std::vector<agent::SourcePlace> places(1);
  if (const Dwarf_Die* found = find(units_, address - debug_bias_)) {
    Dwarf_Die unit = *found;
    if (Dwarf_Line* line = dwarf_getsrc_die(&unit, address - debug_bias_)) {
      int number = 0;
      dwarf_lineno(line, &number);
      places.back() = {"", source_path(unit, dwarf_linesrc(line, nullptr, nullptr)), number};
    }
    std::vector<Dwarf_Die> functions;
    find_functions(unit, address - debug_bias_, functions, 0);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    for (; !functions.empty(); functions.pop_back()) {
      Dwarf_Die& function = functions.back();
      places.back().function = function_name(function);
      if (dwarf_tag(&function) != DW_TAG_inlined_subroutine) break;
      const char* file =
          dwarf_filesrc(files, number_of(function, DW_AT_call_file), nullptr, nullptr);
      places.push_back({"", source_path(unit, file),
                        static_cast<int64_t>(number_of(function, DW_AT_call_line))});
    }
  }
  if (const char* const* symbol = find(functions_, address)) {
    places.back().function = readable(*symbol);
  }
  return places;
}

}  // namespace kernwire::helper
