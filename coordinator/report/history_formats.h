/* coordinator/report/history_formats.h: the formats that a history can be written in. */
#pragma once

#include "coordinator/analysis/history.h"
#include "coordinator/report/formats.h"

/* False if a history has no format of that name. */
bool history_formats_find(const char *name, enum output_format *format);

/* In one of those formats, but not JSON, which the API gives as it is. */
void history_formats_print(FILE *out, enum output_format format, const struct history *history);
