#include "agent/probe/instruments/stacks/python.h"

#include <dlfcn.h>
#include <unistd.h>

#include "agent/probe/poll.h"

namespace kernwire::probe {
namespace {

constexpr int64_t kReaderPatience = 2 * kSecond;

// PyMethodDef.
struct Method {
  const char* name;
  void* (*function)(void*, void*);
  int flags;
  const char* documentation;
};
constexpr int kTakesNoArguments = 4;

Python* the_python = nullptr;

// Python itself, or a library that embeds it, may have been loaded with RTLD_LOCAL.
void* open_python() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  if (dlsym(program, "Py_GetVersion") != nullptr) return program;
  const std::string library = loaded_library("libpython");
  return library.empty() ? nullptr : dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

bool is_main_thread() {
  static thread_local const bool kIsMain = current_thread_id() == static_cast<uint32_t>(getpid());
  return kIsMain;
}

}  // namespace

struct Python::Api {
  // Converts to a pointer of any type.
  struct Symbol {
    template <typename Target>
    operator Target*() const {
      return reinterpret_cast<Target*>(address);
    }
    void* address;
  };

  Symbol load(const char* name) {
    void* address = dlsym(library, name);
    is_whole = is_whole && address != nullptr;
    return {address};
  }

  void* library;
  bool is_whole = true;

  const char* (*version)() = load("Py_GetVersion");
  int (*is_initialised)() = load("Py_IsInitialized");
  int (*holds_gil)() = load("PyGILState_Check");
  uintptr_t (*thread_state)() = load("PyGILState_GetThisThreadState");
  int (*add_pending_call)(int (*)(void*), void*) = load("Py_AddPendingCall");
  void* code_type = load("PyCode_Type");
  void* evaluation_loop = load("_PyEval_EvalFrameDefault");

  // These need the GIL, so they are only for the functions that Python calls.
  // PyImport_ImportModule would look for __import__ in the interrupted frame, which may lack it.
  void* (*import)(const char*, void*, void*, void*, int) = load("PyImport_ImportModuleLevel");
  void* (*new_function)(Method*, void*, void*) = load("PyCFunction_NewEx");
  void* (*call_method)(void*, const char*, const char*, ...) = load("PyObject_CallMethod");
  void* (*build_value)(const char*, ...) = load("Py_BuildValue");
  void (*release)(void*) = load("Py_DecRef");
  int (*error_is)(void*) = load("PyErr_ExceptionMatches");
  void (*clear_error)() = load("PyErr_Clear");
  std::array<void**, 3> own_errors = {load("PyExc_ImportError"), load("PyExc_MemoryError"),
                                      load("PyExc_RecursionError")};
};

Python::Python(std::unique_ptr<Api> api, const cpython::Reader<OwnMemory>& reader)
    : api_(std::move(api)), reader_(reader) {}

Python::Search Python::find() {
  void* library = open_python();
  auto api = library == nullptr ? nullptr : std::make_unique<Api>(Api{library});
  dlerror();
  if (!api || api->version == nullptr) return {};
  Search search{.holds_gil = api->holds_gil};
  const std::string_view version = api->version();
  if (const cpython::Layout* layout = cpython::layout_of(version); layout && api->is_whole) {
    const cpython::Reader reader(*layout, OwnMemory{}, reinterpret_cast<uintptr_t>(api->code_type));
    if (reader.fits_the_build()) {
      search.python = the_python = new Python(std::move(api), reader);
      pthread_atfork(nullptr, nullptr, [] { the_python->readers_ = 0; });
      return search;
    }
  }
  search.unknown_version = version.substr(0, version.find(' '));
  if (version.find("free-threading") != version.npos) search.unknown_version += " (free-threaded)";
  return search;
}

uintptr_t Python::evaluation_loop() const {
  return reinterpret_cast<uintptr_t>(api_->evaluation_loop);
}

// Python's main thread runs this between two instructions, or at the latest as it begins to exit.
int Python::register_at_exit(void* python) {
  const Api& api = *static_cast<Python*>(python)->api_;
  static Method method = {"kernwire_stop_reading_frames", stop_reading, kTakesNoArguments, nullptr};
  void* module = api.import("atexit", nullptr, nullptr, nullptr, 0);
  void* function = module == nullptr ? nullptr : api.new_function(&method, nullptr, nullptr);
  void* result = function == nullptr ? nullptr : api.call_method(module, "register", "O", function);
  for (void* object : {result, function, module}) api.release(object);
  if (result != nullptr) return 0;
  static_cast<Python*>(python)->is_guarded_ = false;
  // Any other error was raised by a signal handler of the program's, and is for the program.
  const auto was_raised = [&api](void** type) { return api.error_is(*type) != 0; };
  if (std::ranges::none_of(api.own_errors, was_raised)) return -1;
  api.clear_error();
  return 0;
}

void* Python::stop_reading(void*, void*) {
  the_python->is_exiting_ = true;
  poll_until([] { return the_python->readers_ == 0; }, kReaderPatience);
  return the_python->api_->build_value("");
}

Python::Reading::Reading(Python* python) {
  if (python == nullptr) return;
  const Api& api = *python->api_;
  if (!is_main_thread()) {
    counted_by_ = python;
    ++python->readers_;
    if (python->is_exiting_) return;
  }
  if (api.is_initialised() == 0) return;
  thread_state_ = api.thread_state();
  if (counted_by_ == nullptr || thread_state_ == 0 || python->is_guarded_) return;
  if (!python->is_guarded_.exchange(true) && api.add_pending_call(register_at_exit, python) != 0) {
    python->is_guarded_ = false;
  }
}

Python::Reading::~Reading() {
  if (counted_by_ != nullptr) --counted_by_->readers_;
}

}  // namespace kernwire::probe
