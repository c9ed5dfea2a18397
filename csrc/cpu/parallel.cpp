#include "parallel.h"

// Until it is given a runtime, the library runs every part on the calling thread.
hk_openmp openmp = {[](void (*task)(void*), void* data, unsigned, unsigned) { task(data); },
                    [] { return 0; }, [] { return 1; }};

void hk_use_openmp(const hk_openmp* runtime) { openmp = *runtime; }
