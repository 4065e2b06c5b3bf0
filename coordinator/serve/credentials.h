/* coordinator/serve/credentials.h: what a connection says about who is asking, and the cookie that
 * tells a browser to say it again. */
#pragma once

#include <microhttpd.h>

#include "coordinator/serve/auth.h"

/* The texts last as long as the request. */
struct auth_headers credentials_read(struct MHD_Connection *connection);

/* Whether the request came over HTTPS or from loopback, so that its answer may hold a secret. */
bool credentials_are_confidential(struct MHD_Connection *connection);

/* Adds the header that sets the session's cookie. An empty `session` removes the cookie. */
void credentials_set_cookie(struct MHD_Response *response, struct MHD_Connection *connection,
                            const char *session);
