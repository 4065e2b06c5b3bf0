/* coordinator/serve/server_handler.h: GET /server: how this `serve` was started, so that a client
 * can offer only what will work. It gives no key or token. */
#pragma once

#include "coordinator/serve/handlers.h"

serve_handler handle_describe_server;
