// Runs under qemu, and calls the Arm library for plugin.py. Each call comes with copies of the
// memory that it points to. They are put at the addresses that they have in Python, and sent back
// after.
#include <dlfcn.h>
#include <omp.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../../csrc/hypkern.h"

extern "C" void GOMP_parallel(void (*)(void*), void*, unsigned, unsigned);

struct Range {
  char* start;
  size_t size;
};

struct Request {
  char name[32];
  int64_t returns_text, page_ranges, buffers, args[8];
};

static void require(bool holds, const char* what) {
  if (!holds) fprintf(stderr, "the Arm server could not %s\n", what), exit(1);
}
static void receive(void* to, size_t size) { require(fread(to, 1, size, stdin) == size, "read"); }
static std::vector<Range> receive_ranges(size_t count) {
  std::vector<Range> ranges(count);
  receive(ranges.data(), count * sizeof(Range));
  return ranges;
}

int main(int, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  require(library, "load the library");
  const hk_openmp openmp = {GOMP_parallel, omp_get_thread_num, omp_get_num_threads};
  ((decltype(&hk_use_openmp))dlsym(library, "hk_use_openmp"))(&openmp);

  for (Request request; fread(&request, sizeof request, 1, stdin); fflush(stdout)) {
    const auto pages = receive_ranges(request.page_ranges),
               buffers = receive_ranges(request.buffers);
    for (const auto [start, size] : pages)
      require(
          mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == start,
          "map an address that it uses itself; run the tests again");
    for (const auto [start, size] : buffers) receive(start, size);

    // Every argument is an integer or a pointer, and a function ignores those that it does not
    // take.
    using I = int64_t;
    const auto function = (I (*)(I, I, I, I, I, I, I, I))dlsym(library, request.name);
    require(function, "find the entry point");
    const I* a = request.args;
    const I result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    printf("%ld %s\n", result, request.returns_text && result ? (const char*)result : "");

    for (const auto [start, size] : buffers) fwrite(start, 1, size, stdout);
    for (const auto [start, size] : pages) munmap(start, size);
  }
}
