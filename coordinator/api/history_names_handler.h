/* coordinator/api/history_names_handler.h: lists the names that have a history. */
#pragma once

#include "coordinator/api/store_handlers.h"

store_handler store_handle_history_names;
