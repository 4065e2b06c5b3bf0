/* coordinator/api/view_handler.h: not built yet. */
#pragma once

#include "coordinator/api/store_handlers.h"

store_handler store_handle_view;
