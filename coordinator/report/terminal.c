#include "coordinator/report/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

static char *cleaned(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *clean = memory_new(bytes, 1);
    text_clean(clean, bytes, text);
    return clean;
}

void terminal_label(FILE *out, const char *label, size_t width)
{
    char *clean = cleaned(label);
    size_t used = text_width(clean);
    fputs(clean, out);
    if (used >= width && width > 0) {
        fputc('\n', out);
        used = 0;
    }
    fprintf(out, "%*s", (int)(width > used ? width - used : 0), "");
    free(clean);
}

void terminal_column(FILE *out, const char *text, size_t width)
{
    char *clean = cleaned(text);
    size_t used = text_width(clean);
    fprintf(out, "%s%*s", clean, (int)(width > used ? width - used : 1), "");
    free(clean);
}

/* The bytes of the longest start that fits, ending at a space if it can. */
static size_t fitting_bytes(const char *text, size_t columns)
{
    size_t last_space = 0;
    size_t used = 0;
    size_t at = 0;
    for (; text[at]; at++) {
        if (text[at] == ' ')
            last_space = at;
        if ((text[at] & 0xc0) != 0x80 && used++ == columns)
            return last_space ? last_space : at;
    }
    return at;
}

void terminal_wrapped(FILE *out, const char *label, size_t column, const char *text)
{
    char *clean = cleaned(text);
    const char *rest = clean;
    do {
        size_t bytes = fitting_bytes(rest, PAGE_COLUMNS - column);
        terminal_label(out, rest == clean ? label : "", column);
        fprintf(out, "%.*s\n", (int)bytes, rest);
        rest += bytes + strspn(rest + bytes, " ");
    } while (*rest);
    free(clean);
}

void terminal_entry(FILE *out, const char *label, struct buffer *text)
{
    terminal_wrapped(out, label, ENTRY_COLUMN, buffer_text(text));
    buffer_fini(text);
}

struct label label_value(double value)
{
    struct label label = {"-"};
    if (value >= 1e7)
        snprintf(label.text, sizeof label.text, "%.2e", value);
    else if (value >= 9999.95)
        label = label_count(value);
    else if (isfinite(value))
        snprintf(label.text, sizeof label.text, "%.*f", value < 9.995 ? 2 : 1, value);
    return label;
}

struct label label_seconds(double seconds)
{
    return label_duration(llround(seconds * 10) * (SECOND_NS / 10));
}

struct label label_time(double unix_seconds)
{
    struct label label = {"-"};
    time_t seconds = (time_t)unix_seconds;
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    return label;
}
