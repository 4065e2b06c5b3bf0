#include "coordinator/scrape/run_scrapers.h"

#include "common/clock.h"
#include "coordinator/scrape/scraper.h"

enum {
    SAMPLES_IN_A_RUN = 1000 /* as far as the periods below allow */
};

static const int64_t SHORTEST_PERIOD_NS = SECOND_NS / 2;
static const int64_t LONGEST_PERIOD_NS = 15 * SECOND_NS;

static void on_sample(void *argument, const char *target, const json_t *readings,
                      const char *failure)
{
    struct sampling *sampling = argument;
    if (readings) {
        journal_note_server(sampling->journal, target, readings);
        return;
    }
    struct error note;
    error_set(&note, "nothing from the metrics_url of target %s: %s", target, failure);
    sampling->on_note(sampling->owner, note.text);
}

void sampling_start(struct sampling *sampling, const struct plan *plan, int64_t length_ns)
{
    int64_t period_ns =
        greatest(SHORTEST_PERIOD_NS, least(length_ns / SAMPLES_IN_A_RUN, LONGEST_PERIOD_NS));
    for (size_t i = 0; i < plan->target_count; i++)
        sampling->samplers[i] =
            sampler_new(sampling->loop, &plan->targets[i], period_ns, on_sample, sampling);
}

void sampling_stop(struct sampling *sampling)
{
    for (size_t i = 0; i < MAX_TARGETS; i++) {
        sampler_free(sampling->samplers[i]);
        sampling->samplers[i] = NULL;
    }
}
