#include "coordinator/report/escaped_text.h"

#include <string.h>

#include "common/reason.h"

void print_markdown_text(FILE *out, const char *text)
{
    struct reason clean;
    reason_set(&clean, "%s", text);
    for (const char *at = clean.text; *at; at++) {
        /* GitHub finds mentions and links after it has undone backslashes, so a word joiner
         * breaks them up. */
        bool may_link = *at == '@' || *at == '#' || (*at == ':' && at[1] == '/') ||
                        (*at == '.' && at > clean.text && at[-1] == 'w');
        if (strchr("\\`*_[]<>|~&$!#", *at))
            fputc('\\', out);
        fputc(*at, out);
        fputs(may_link ? "&#8288;" : "", out);
    }
}

void print_csv_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@\t\r\n", first) ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}
