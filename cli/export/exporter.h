#pragma once

#include <memory>

#include "cli/export/output.h"
#include "kernwire/v1/export.pb.h"

namespace kernwire::cli {

// Writes one format from the parts of an Export call, as they arrive.
class Exporter {
 public:
  virtual ~Exporter() = default;
  virtual void add(const v1::ExportPart& part) = 0;
  // Returns what it wrote, such as "1,200 events".
  virtual std::string finish() = 0;
};

// The output must outlive each of these.
std::unique_ptr<Exporter> make_perfetto_exporter(Output& output);
std::unique_ptr<Exporter> make_chrome_exporter(Output& output);
std::unique_ptr<Exporter> make_parquet_exporter(Output& output);
std::unique_ptr<Exporter> make_csv_exporter(Output& output);
std::unique_ptr<Exporter> make_legacy_exporter(Output& output);
std::unique_ptr<Exporter> make_legacy_csv_exporter(Output& output);
std::unique_ptr<Exporter> make_recording_exporter(Output& output);

}  // namespace kernwire::cli
