/* coordinator/serve/schedule_source.h: the submission that a client's schedule was added with, as
 * the store holds it. */
#pragma once

#include "coordinator/serve/handlers.h"

/* `*source` is the caller's. It is NULL if no client's schedule has that name. */
bool schedule_source_read(const struct serve_context *context, const char *name, json_t **source,
                          struct error *error);

/* Replaces "files_from" in the request's body, if it has that, with the files of the schedule that
 * it names. So a client can change a schedule without having its files. */
enum http_status schedule_source_copy_files(const struct serve_context *context,
                                            struct exchange *exchange);
