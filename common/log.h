/* common/log.h: one line for the operator on standard error, cleaned of control characters. */
#pragma once

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
