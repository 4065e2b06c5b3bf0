#include "common/error.h"

#include "common/text.h"

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format_line(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}
