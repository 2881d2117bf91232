#include "tests/fuzz/support.h"

#include "cli/formats/formats.h"
#include "common/batch_codec.h"
#include "common/error.h"

namespace kernwire::fuzz {

void check_reader(std::string_view bytes, bool (*recognises)(cli::Input&),
                  void (*read)(cli::Input&, cli::SourceWriter&)) {
  cli::ScratchFile scratch;
  cli::StagedSource staged;
  try {
    cli::Input input("fuzzed", std::string(bytes));
    if (!recognises(input)) return;
    cli::SourceWriter writer(scratch);
    read(input, writer);
    staged = writer.finish(input.path());
  } catch (const Error&) {
    return;
  }
  for (size_t i = 1; i <= staged.pieces.size(); ++i) decode_batch(staged.batch(i));
}

}  // namespace kernwire::fuzz
