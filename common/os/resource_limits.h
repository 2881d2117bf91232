// What `ulimit` and a container's limits leave us, and how to tell the user.
#pragma once

#include <cstdint>
#include <exception>
#include <string>

namespace kernwire {

struct Room {
  int64_t tasks = 0;          // more processes and threads
  int64_t files = 0;          // more descriptors in one process
  int64_t address_bytes = 0;  // in all, in one process
};

// Empty if there is that much room. Otherwise, sentences that name the limit and what to raise it
// to. It does not try to take the resources, so it can miss a limit that is shared with processes
// that we can't see.
std::string shortage_of(const Room& wanted);

// For a call that failed with EMFILE, EFBIG, ENOMEM, or the EAGAIN of a new process or thread: the
// limit that is to blame, as in "raise `ulimit -n`, which is 16". Empty if there is none.
std::string limit_to_raise(int error_number);

// The exception's text. If the standard library threw it for lack of memory or threads, this adds
// the limit to raise.
std::string explain(const std::exception& error);

// In bytes; INT64_MAX if there is none.
int64_t address_space_limit();
int64_t file_size_limit();

// The most descriptors that can still be opened, if `fd` was just opened. Linux gives out the
// lowest free number.
int64_t descriptors_above(int fd);

// Under a limit on address space, keeps threads from reserving what they will never use.
// Call before any thread starts.
void fit_address_limit();

}  // namespace kernwire
