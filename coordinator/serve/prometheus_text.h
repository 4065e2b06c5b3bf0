/* coordinator/serve/prometheus_text.h: the parts of a page in Prometheus's text format. No I/O. */
#pragma once

#include "common/buffer.h"

/* `type` is "counter", "gauge" or "histogram". A family's samples must follow it with no other
 * between them. */
void prometheus_add_family(struct buffer *page, const char *name, const char *type,
                           const char *help);

/* Adds to a list such as `a="1",b="2"`. The value is a name, which text_clean makes one line. */
void prometheus_add_label(struct buffer *labels, const char *name, const char *value);

/* `value` is NAN if it is unknown. */
void prometheus_add_sample(struct buffer *page, const char *name, const char *labels, double value);
