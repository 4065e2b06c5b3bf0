#include "coordinator/report/history_formats.h"

#include "common/memory.h"
#include "coordinator/report/history_csv.h"
#include "coordinator/report/history_markdown.h"
#include "coordinator/report/history_table.h"
#include "coordinator/report/html.h"

static void (*const PRINTERS[])(FILE *out, const struct history *history) = {
    [OUTPUT_TABLE] = history_print,
    [OUTPUT_CSV] = history_print_csv,
    [OUTPUT_HTML] = html_print_history,
    [OUTPUT_MARKDOWN] = history_print_markdown,
};

bool history_formats_find(const char *name, enum output_format *format)
{
    struct error unused;
    if (!formats_find(name, format, &unused))
        return false;
    return *format == OUTPUT_JSON || (*format < ARRAY_LENGTH(PRINTERS) && PRINTERS[*format]);
}

void history_formats_print(FILE *out, enum output_format format, const struct history *history)
{
    PRINTERS[format](out, history);
}
