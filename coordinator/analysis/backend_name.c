#include "coordinator/analysis/backend_name.h"

#include <stdio.h>
#include <string.h>

bool backend_is_address(const char *backend)
{
    const char *colon = strrchr(backend, ':');
    bool ends_in_port = colon && colon[1] && colon[1 + strspn(colon + 1, "0123456789")] == '\0';
    return ends_in_port || text_starts_with(backend, "unix:");
}

bool backend_was_retried(const char *backend, char first_tried[NAME_BYTES])
{
    const char *comma = strchr(backend, ','); /* faster than strstr, and seldom there */
    const char *separator = comma ? strstr(comma, ", ") : NULL;
    if (!separator)
        return false;
    snprintf(first_tried, NAME_BYTES, "%.*s", (int)(separator - backend), backend);
    return backend_is_address(first_tried);
}

int backend_compare_names(const char *first, const char *second)
{
    static const char *const last_groups[] = {RETRIED_BACKEND_GROUP, OTHER_BACKEND_GROUP,
                                              UNKNOWN_BACKEND_GROUP, NULL};
    int order = text_index(last_groups, first) - text_index(last_groups, second);
    return order != 0 ? order : strverscmp(first, second);
}
