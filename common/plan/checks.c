#include "common/plan/checks.h"

#include <stddef.h>

const char *const CHECK_NAMES[] = {"json", "repetition", "expect", NULL};
