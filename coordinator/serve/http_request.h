/* coordinator/serve/http_request.h: one HTTP request, from its headers to its response. A body is
 * read only after the headers are let in. These are libmicrohttpd's callbacks. */
#pragma once

#include <microhttpd.h>
#include <semaphore.h>

#include "coordinator/serve/handlers.h"

struct venue {
    struct serve_context *context;
    const char *token;
    sem_t report_turns;
};

enum MHD_Result http_request_step(void *venue, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, void **state);

void http_request_end(void *unused, struct MHD_Connection *connection, void **state,
                      enum MHD_RequestTerminationCode how);
