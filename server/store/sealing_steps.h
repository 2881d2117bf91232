#pragma once

#include "server/store/catalogue.h"
#include "server/store/journal.h"

namespace kernwire::server {

// What a store does so that a journal's oldest file can become a segment, in this order.
// Thread-safe. Everything throws Error.
class SealingSteps {
 public:
  // The source as it is now. Empty if there is nothing to seal after all.
  virtual std::optional<SourceRecord> source_to_seal(Journal& journal) = 0;
  virtual int64_t reserve_segment() = 0;
  // Swaps the file for the segment that was made of it. False if another collector was first.
  virtual bool publish_segment(const SourceRecord& source, Journal& journal,
                               const Journal::File& sealed, const Segment& segment) = 0;
  // Call it instead of publish_segment() after a failure. Throws nothing.
  virtual void abandon_segment(const Segment& segment) = 0;
  // For a journal that could not be read whole.
  virtual void distrust(Journal& journal, const std::string& reason) = 0;

 protected:
  ~SealingSteps() = default;
};

}  // namespace kernwire::server
