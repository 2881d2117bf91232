// The client's activity buffers, from request to completion.
//
//   on its own          full buffers whose records have all finished, from a worker thread
//   flush(false)        partial buffers too, but none that holds unfinished work
//   flush(true)         everything; unfinished work has no end time, and never comes again
#pragma once

#include <cupti.h>
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

namespace simulated_gpu {

// Safe from any thread. Must never be destroyed, since its worker runs until the process ends.
class Buffers {
 public:
  struct Client {
    CUpti_BuffersCallbackRequestFunc request = nullptr;
    CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  };

  Buffers();

  // Returns the previous client. Buffers that it supplied are completed to the new one.
  Client set_client(Client client);

  // Cuts or pads the record to its kind's stride. It pins its buffer until `finished_at`.
  void append(const void* record, size_t size, uint64_t finished_at);

  // Completes buffers on the calling thread, and waits for completions under way on others.
  // Returns false if there is no client.
  bool flush(bool forced);

  // Whether a client has ever been asked for a buffer.
  bool has_lent();

  std::atomic<bool> per_thread;
  std::atomic<bool> client_zeroes = false;
  std::atomic<size_t> dropped = 0;

 private:
  struct Buffer {
    uint8_t* data = nullptr;
    size_t capacity = 0;
    size_t used = 0;
    size_t records_left = 0;
    uint64_t pinned_until = 0;
  };

  enum class Selection { kFull, kFinished, kAll };

  bool request(Buffer& buffer, size_t stride);
  void close(Buffer& buffer);
  void complete(Selection selection);
  void start_worker();
  void run_worker();

  std::mutex mutex_;  // Held during requests, as CUPTI holds its own.
  std::shared_mutex completing_;
  std::condition_variable has_full_;
  Client client_;
  std::map<pthread_t, Buffer> open_;
  std::vector<Buffer> full_;
  Buffer spare_;
  bool has_lent_ = false;
};

}  // namespace simulated_gpu
