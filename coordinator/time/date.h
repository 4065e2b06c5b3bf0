/* coordinator/time/date.h: a date with a time of day, however it is spelled.
 *
 * "2023-11-16 18:15:46.68", "2023/11/16T18:15:46Z", "16.11.2023 18:15", "11/16/23 6:15:46 PM",
 * "16-Nov-2023 18:15:46 +01:00", "Thu, Nov 16, 2023 18:15", "16/Nov/2023:18:15:46 +0100". Without a
 * zone it is taken as UTC. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum date_order {
    MONTH_FIRST,
    DAY_FIRST,
    DATE_ORDERS,
};

/* 01/02/2024 may have the month or the day first, so a date is read both ways. Where its spelling
 * fixes the order, the two results are equal. */
struct date {
    bool is_valid[DATE_ORDERS];
    int64_t unix_us[DATE_ORDERS];
    bool has_zone;
    int zone_seconds; /* east of UTC */
};

/* False if it is no date under either order. */
bool date_parse(const char *text, struct date *date);
