/* coordinator/report/formats.h: the formats of `report`. Most are drawn from a summary alone. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/error.h"

enum output_format {
    OUTPUT_TABLE,
    OUTPUT_JSON,
    OUTPUT_JSON_LINES,
    OUTPUT_CSV,
    OUTPUT_HTML,
    OUTPUT_MARKDOWN,
    OUTPUT_VLLM,
};

struct format {
    const char *name;
    const char *media_type;
    void (*print)(FILE *out, const json_t *summary); /* NULL if it lists the records */
};

extern const struct format FORMATS[];

bool formats_find(const char *name, enum output_format *format, struct error *error);

void formats_print_json(FILE *out, const json_t *value);
