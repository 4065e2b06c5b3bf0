/* common/error.h: why something failed, in words for the user.
 *
 * A function that can fail returns false or NULL and fills the caller's struct. */
#pragma once

#include <stdbool.h>

struct error {
    char text[1024];
};

/* The arguments may include error->text itself, to add context to a message. */
void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return FAIL(error, "...")`. A macro, so that static analysis sees the false. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
