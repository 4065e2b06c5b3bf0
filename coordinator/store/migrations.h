/* coordinator/store/migrations.h: the store's tables, as the SQL that makes each format from the
 * one before. Times named _at_us are Unix microseconds; other times count from the run's start. */
#pragma once

#include <stdint.h>

/* Entry n takes a store from format n to n + 1. A released entry never changes. */
extern const char *const MIGRATIONS[];

extern const int64_t CURRENT_FORMAT;
