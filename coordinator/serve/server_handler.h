/* coordinator/serve/server_handler.h: not built yet. */
#pragma once

#include "coordinator/serve/handlers.h"

serve_handler handle_describe_server;
