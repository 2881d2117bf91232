#pragma once

#include <vector>

#include "common/import/formats/json_value.h"

namespace kernwire::readers {

// The parsers read past the zero that closes a text, by less than this.
constexpr size_t kJsonPaddingBytes = 32;

// Nearly every event of a trace is plain JSON: it is valid and shallow, and has no escapes and no
// exponents. This reads such an object several times faster than RapidJSON does, and leaves the
// text as it is. It appends the object to `values`, and returns its end. For anything else it
// appends nothing and returns null. The text must be closed by padding of zeros.
const char* scan_plain_object(const char* text, std::vector<JsonValue>& values);

}  // namespace kernwire::readers
