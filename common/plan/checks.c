#include "common/plan/checks.h"

#include <stddef.h>

const char *const CHECK_NAMES[] = {"json", "repetition", "expect", NULL};

bool checks_any(const bool checks[CHECK_COUNT])
{
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (checks[i])
            return true;
    }
    return false;
}

bool checks_apply_to(const struct api *api)
{
    return api->kind == CALL_GENERATION && !api->has_opaque_answers;
}
