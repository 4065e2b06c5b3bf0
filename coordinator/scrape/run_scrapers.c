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
    struct run_scrapers *sampling = argument;
    if (readings) {
        run_writer_save_server(sampling->run_writer, target, readings);
        return;
    }
    struct error note;
    error_set(&note, "nothing from the metrics_url of target %s: %s", target, failure);
    sampling->on_note(sampling->owner, note.text);
}

void run_scrapers_start(struct run_scrapers *sampling, const struct plan *plan, int64_t length_ns)
{
    int64_t period_ns =
        greatest(SHORTEST_PERIOD_NS, least(length_ns / SAMPLES_IN_A_RUN, LONGEST_PERIOD_NS));
    for (size_t i = 0; i < plan->target_count; i++)
        sampling->scrapers[i] =
            scraper_new(sampling->loop, &plan->targets[i], period_ns, on_sample, sampling);
}

void run_scrapers_stop(struct run_scrapers *sampling)
{
    for (size_t i = 0; i < MAX_TARGETS; i++) {
        scraper_free(sampling->scrapers[i]);
        sampling->scrapers[i] = NULL;
    }
}
