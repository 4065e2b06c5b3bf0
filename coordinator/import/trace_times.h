/* coordinator/import/trace_times.h: the times of a trace's rows, which may be dates, or numbers of
 * any unit.
 *
 * The unit, and whether a date has the day or the month first, may show only in the whole file. So
 * times are read first, and resolved after the last row. */
#pragma once

#include "coordinator/import/csv.h"
#include "coordinator/import/reading.h"
#include "coordinator/import/trace_from.h"
#include "coordinator/time/date.h"

/* What `time_unit` may be; NULL-terminated. */
extern const char *const TIME_UNIT_NAMES[];

/* What a trace's columns say about the unit of its numbers. */
enum time_convention {
    TIMES_UNKNOWN,
    TIMES_IN_SECONDS,
    TIMES_OF_AZURE,    /* seconds, or a spreadsheet's count of days */
    TIMES_OF_MOONCAKE, /* milliseconds, but GuideLLM and vLLM have seconds under the same names */
};

union trace_time {
    double number;
    int64_t unix_us[DATE_ORDERS];
};

/* Set the first three members, and zero the rest. */
struct trace_times {
    const char *stated_unit; /* one of TIME_UNIT_NAMES, or NULL */
    enum time_convention convention;
    bool has_hash_ids; /* needed only to resolve the times */

    int64_t count;
    bool are_dates;

    double lowest;
    double highest;
    bool has_decimal_points; /* as in 2.0 */
    double unit_us;

    bool order_is_ruled_out[DATE_ORDERS];
    int64_t first_shift_us; /* between the two readings of the first date */
    bool order_matters;
    bool has_zone; /* these two are the first date's */
    int zone_seconds;
};

/* `name` stands in the message. */
bool trace_times_read(struct trace_times *times, const json_t *value, const char *name,
                      struct number_style *style, union trace_time *time, struct error *error);

/* After the last row. It remarks on the unit, and fails if the times could mean two things. */
bool trace_times_resolve(struct trace_times *times, struct reading *reading, struct error *error);

/* After that: microseconds from some origin. */
int64_t trace_times_us(const struct trace_times *times, union trace_time time);

/* Describes a trace that runs between two results of that. */
struct trace_span trace_times_span(const struct trace_times *times, int64_t first_us,
                                   int64_t last_us);
