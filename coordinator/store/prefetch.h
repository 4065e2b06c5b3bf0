/* coordinator/store/prefetch.h: reads records on one thread while another uses them, in order.
 *
 * Reading a record costs as much as counting it. A few records get no second thread. */
#pragma once

#include "common/record.h"

/* Fills in the record, which holds an earlier one; false if there are no more. */
typedef bool record_source(void *owner, struct record *record);

/* The record is borrowed for the call. */
typedef void record_visitor(void *owner, const struct record *record);

/* The visitor runs on the caller's thread, and must share nothing with the source. */
void prefetch_records(record_source *source, void *source_owner, record_visitor *visit,
                      void *visitor_owner);
