/* coordinator/store/earlier_records.h: the records that a run had at some moment, read while more
 * are being added. */
#pragma once

#include "common/error.h"
#include "common/record.h"

struct earlier_records {
    const char *store_path;
    int64_t run;
    int64_t count; /* that the run had then */
};

/* The record is borrowed for the call. False stops the reading. */
typedef bool earlier_record_visitor(void *owner, const struct record *record);

/* In the order that they were stored, and with only `region`, `target`, `status`, `warmup`,
 * `start_us` and the two latencies set. A large run takes seconds, so keep it off the loop. */
bool earlier_records_visit(struct earlier_records records, earlier_record_visitor *visit,
                           void *owner, struct error *error);
