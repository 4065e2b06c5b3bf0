/* common/reason.h: one line of explanation for people, such as why a run stopped or what it waits
 * for. Code never decides anything by reading one. For a failure, use struct error. */
#pragma once

#include <stdbool.h>

/* A zeroed struct is empty. */
struct reason {
    char text[1024];
};

/* Removes control characters, and cuts the text to fit. The arguments may include reason->text. */
void reason_set(struct reason *reason, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool reason_is_set(const struct reason *reason)
{
    return reason->text[0] != '\0';
}
