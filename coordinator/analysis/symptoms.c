#include "coordinator/analysis/symptoms.h"

#include "common/clock.h"
#include "common/histogram.h"

enum {
    FEWEST_IN_A_BURST = 4,
    EVENTS_IN_A_BURST = 8,
    HOLD_US = 50 * 1000,
    STALL_US = 500 * 1000,
    STALL_IN_USUAL_GAPS = 10,
};

const char *const SYMPTOM_COLUMNS[] = {"ttft_us",
                                       "ttfa_us",
                                       "itl_max_us",
                                       "gaps",
                                       "chunks",
                                       "max_events_per_read",
                                       "output_tokens",
                                       "reasoning_tokens",
                                       "asked_output_tokens",
                                       "token_source",
                                       NULL};

static int64_t median_gap_us(const struct record *record)
{
    struct histogram gaps = {0};
    histogram_merge_encoded(&gaps, buffer_span(&record->gaps));
    int64_t median_us = histogram_value_at(&gaps, (gaps.total + 1) / 2);
    histogram_fini(&gaps);
    return median_us;
}

/* A very fast server also sends many events at once, but without the wait before them. */
static bool arrived_in_bursts(const struct record *record)
{
    return record->chunks >= FEWEST_IN_A_BURST &&
           record->max_events_per_read >= least(EVENTS_IN_A_BURST, record->chunks) &&
           greatest(record->ttft_us, record->itl_max_us) >= HOLD_US && median_gap_us(record) == 0;
}

static bool stalled(const struct record *record)
{
    return record->itl_max_us >= STALL_US &&
           record->itl_max_us >= STALL_IN_USUAL_GAPS * median_gap_us(record);
}

void symptoms_add(struct symptoms *symptoms, const struct record *record)
{
    bool in_bursts = arrived_in_bursts(record);
    symptoms->arrived_in_bursts += in_bursts;
    symptoms->stalled += !in_bursts && stalled(record);
    if (record->reasoning_tokens > 0 && record->ttfa_us == record->ttft_us && record->chunks > 1) {
        symptoms->hid_reasoning++;
        symptoms->hidden_tokens += record->reasoning_tokens;
    }
    if (text_equals(record->token_source, "usage") && record->asked_output_tokens > 0) {
        symptoms->asked_output_tokens += record->asked_output_tokens;
        symptoms->given_output_tokens += record->output_tokens;
    }
}
