#include "common/reason.h"

#include "common/text.h"

void reason_set(struct reason *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format_line(reason->text, sizeof reason->text, format, arguments);
    va_end(arguments);
}
