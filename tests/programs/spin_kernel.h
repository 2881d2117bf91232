#pragma once

#include <string>

// PTX for a kernel that lasts as many nanoseconds as its argument.
inline std::string spin_kernel(const std::string& name) {
  return ".visible .entry " + name + R"((.param .u64 nanoseconds) {
  .reg .u64 %until, %now;
  .reg .pred %more;
  ld.param.u64 %until, [nanoseconds];
  mov.u64 %now, %globaltimer;
  add.u64 %until, %until, %now;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %more, %now, %until;
  @%more bra again;
  ret;
}
)";
}
