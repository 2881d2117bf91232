#pragma once

#include <string>
#include <string_view>

#include "common/import/formats/source_writer.h"

namespace kernwire::readers {

// In a log that a spreadsheet saved, 1,250 may be 1250 or 1.25. The log's other numbers tell which,
// so a reader shows them to this before it reads any.
class DecimalMark {
 public:
  // These take a cell with any number, with a fraction from 0 to 1, and with a whole number.
  void observe(std::string_view number);
  void observe_fraction(std::string_view number);
  void observe_count(std::string_view number);
  void observe_separator(char separator) { has_semicolons_ = has_semicolons_ || separator == ';'; }

  // One clear number settles the mark. Reading a few more shows whether the log mixes styles.
  bool has_seen_enough() const {
    return numbers_ > 1000 && (point_.as_decimal || comma_.as_decimal);
  }

  // The number without a mark that parts its thousands, if it has just one mark.
  std::string settle(std::string_view number);
  // Says which number, if any, had to be guessed.
  void add_note(SourceWriter& writer) const;

 private:
  struct Uses {
    bool as_decimal = false;
    bool in_doubt = false;
  };

  Uses& uses_of(char mark) { return mark == ',' ? comma_ : point_; }
  Uses& uses_of_other(char mark) { return mark == ',' ? point_ : comma_; }

  Uses point_;
  Uses comma_;
  int64_t numbers_ = 0;
  bool has_semicolons_ = false;
  std::string guess_;
};

}  // namespace kernwire::readers
