#include "common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

void log_line(const char *format, ...)
{
    char raw[2048];
    char clean[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_clean(clean, sizeof clean, raw);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, clean);
}
