/* coordinator/api/view_handler.h: the handler that gives what a run's HTML report is drawn from. */
#pragma once

#include "coordinator/api/store_handlers.h"

store_handler store_handle_view;
