/* coordinator/api/records_handler.h: the handler that gives one page of a run's records, filtered
 * and sorted. Without a filter, its pages hold the same records as the export. */
#pragma once

#include "coordinator/api/store_handlers.h"

store_handler store_handle_records;
