// plugin_host PLUGIN STEP…: knows nothing of CUDA until it has changed directory and loaded the
// plugin, as Matlab or a GUI does.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2 || chdir("/") != 0) return 2;
  usleep(200'000);
  void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) return std::fprintf(stderr, "%s\n", dlerror()), 1;
  const auto run = reinterpret_cast<int (*)(char**)>(dlsym(plugin, "run_steps"));
  const int status = run(argv + 2);
  dlclose(plugin);
  return status;
}
