#include "coordinator/report/terminal.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static size_t character_width(gunichar character)
{
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

size_t terminal_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(g_utf8_get_char(text));
    return width;
}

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
    size_t used = terminal_width(clean);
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
    size_t used = terminal_width(clean);
    fprintf(out, "%s%*s", clean, (int)(width > used ? width - used : 1), "");
    free(clean);
}

/* The bytes of the longest start that fits, ending at a space if it can. */
static size_t fitting_bytes(const char *text, size_t columns)
{
    size_t last_space = 0;
    size_t used = 0;
    const char *next = text;
    for (; *next; next = g_utf8_next_char(next)) {
        size_t offset = (size_t)(next - text);
        if (*next == ' ')
            last_space = offset;
        used += character_width(g_utf8_get_char(next));
        if (used > columns)
            return last_space ? last_space : offset;
    }
    return (size_t)(next - text);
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
