#include "coordinator/serve/prometheus_text.h"

#include <math.h>

#include "common/text.h"

void prometheus_add_family(struct buffer *page, const char *name, const char *type,
                           const char *help)
{
    buffer_format(page, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void prometheus_add_label(struct buffer *labels, const char *name, const char *value)
{
    char line[NAME_BYTES];
    text_clean(line, sizeof line, value);
    buffer_format(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (const char *at = line; *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_append_byte(labels, '\\');
        buffer_append_byte(labels, *at);
    }
    buffer_append_byte(labels, '"');
}

void prometheus_add_sample(struct buffer *page, const char *name, const char *labels, double value)
{
    buffer_append_text(page, name);
    if (labels[0])
        buffer_format(page, "{%s}", labels);
    if (isnan(value))
        buffer_append_text(page, " NaN\n");
    else
        buffer_format(page, " %.15g\n", value);
}
