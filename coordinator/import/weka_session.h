/* coordinator/import/weka_session.h: works out, from the times in one WEKA session, what each of
 * its requests waits for. Private to this folder. */
#pragma once

#include "coordinator/import/weka_trace.h"

/* Adds the session's `requests` to the open conversation. A failure names the request's place. */
bool weka_session_add(struct weka_trace *trace, const json_t *requests);
