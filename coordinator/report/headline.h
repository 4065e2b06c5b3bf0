/* coordinator/report/headline.h: a run's result in a sentence or two, for the top of a page. */
#pragma once

#include "coordinator/analysis/summary.h"

struct headline {
    struct buffer lead;   /* the first sentence */
    struct buffer detail; /* the others, to follow it directly */
};

/* Call headline_fini on the result. */
struct headline headline_of(const struct summary *summary);
void headline_fini(struct headline *headline);

/* "good", "bad" or "plain": the style that a page gives the headline. */
const char *headline_tone(const struct summary *summary);

/* What a capacity search found, with no full stop. */
void headline_describe_capacity(struct buffer *text, const struct sweep_summary *search);
