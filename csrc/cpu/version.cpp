// In a file of its own, which is quick to compile again.
#include "../generated/version.h"
