// A GPU's health, as `top` and `agents` show it.
#pragma once

#include "cli/print/table.h"

namespace kernwire::cli {

// The readings' names in the table `samples`.
const Words& health_metrics();

// Adds the columns that people want, from the same rows of `readings`, if any row has a reading.
void add_health_columns(Table& shown, const Table& readings);

}  // namespace kernwire::cli
