/* coordinator/serve/http_request.h: one HTTP request, from its headers to its response. Its body is
 * read only once its headers are accepted. These are libmicrohttpd's callbacks. */
#pragma once

#include <microhttpd.h>
#include <semaphore.h>

#include "coordinator/serve/handlers.h"
#include "coordinator/serve/tokens.h"

/* What all the requests to one server share. */
struct http_context {
    struct serve_context *serve;
    struct tokens *tokens;
    sem_t report_permits; /* limits how many reports are made at once */
};

/* Called for the headers, for each piece of the body, and once more to respond. `context` is a
 * struct http_context. */
enum MHD_Result http_request_step(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_bytes, void **state);

/* Frees the request, however it ended. */
void http_request_end(void *unused, struct MHD_Connection *connection, void **state,
                      enum MHD_RequestTerminationCode how);
