/* coordinator/store/build_id.h: tells this program from any other build of it. */
#pragma once

#include "common/buffer.h"

/* The hash of the program's code that the linker wrote into it. Empty if it wrote none. */
struct span build_id(void);
