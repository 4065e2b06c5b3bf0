#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

void error_set(struct error *error, const char *format, ...)
{
    char message[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_clean(error->text, sizeof error->text, message);
}
