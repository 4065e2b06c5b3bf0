#include "coordinator/run/key_refresher.h"

#include <glib.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/target_keys.h"
#include "common/random.h"
#include "common/reason.h"
#include "common/text.h"
#include "common/worker.h"
#include "coordinator/spec/key_source.h"

static const int64_t HURRY_PERIOD_NS = 10 * SECOND_NS;

/* The worker has it while it is busy, and frees it if the refresher has gone by then. */
struct reading {
    struct watched_source *watched; /* only for the loop */
    json_t *source;
    bool has_worked;
    struct error error;
};

struct watched_source {
    struct key_refresher *refresher;
    json_t *source;
    json_t *targets; /* a set of names */

    /* These three are NULL if a client sends the keys. */
    struct timer *timer;
    struct worker *worker;
    struct reading *reading;

    int64_t failing_since_ns; /* 0 if the last reading worked */
    int64_t next_hurry_ns;
    struct reason problem; /* empty until a failure counts */
};

struct key_refresher {
    struct watched_source sources[MAX_TARGETS];
    size_t count;
    char version[RANDOM_ID_BYTES];
    const struct key_refresher_handlers *handlers;
    void *owner;
};

static json_t *keys_of(const struct watched_source *watched)
{
    return json_object_get(watched->source, "keys");
}

/* Takes over the source. */
static void replace_source(struct watched_source *watched, json_t *source)
{
    struct key_refresher *refresher = watched->refresher;
    bool has_changed = !json_equal(keys_of(watched), json_object_get(source, "keys"));
    json_decref(watched->source);
    watched->source = source;
    if (!has_changed)
        return;
    random_id(refresher->version);
    refresher->handlers->on_change(refresher->owner);
}

static void note_failure(struct watched_source *watched, const char *cause)
{
    int64_t now_ns = clock_monotonic_ns();
    timer_start(watched->timer, key_source_retry_ns(watched->source));
    if (!watched->failing_since_ns)
        watched->failing_since_ns = now_ns;
    if (reason_is_set(&watched->problem) ||
        now_ns - watched->failing_since_ns < key_source_patience_ns(watched->source))
        return;
    reason_set(&watched->problem, "`%s` of target %s gave no %skey: %s",
               key_source_name(watched->source),
               json_object_iter_key(json_object_iter(watched->targets)),
               keys_of(watched) ? "new " : "", cause);
    watched->refresher->handlers->on_failure(watched->refresher->owner, watched->problem.text);
}

static void read_source(void *argument)
{
    struct reading *reading = argument;
    reading->has_worked = key_source_read(reading->source, &reading->error);
}

static void on_read(void *argument)
{
    struct reading *reading = argument;
    struct watched_source *watched = reading->watched;
    if (!reading->has_worked) {
        note_failure(watched, reading->error.text);
        return;
    }
    watched->failing_since_ns = 0;
    watched->problem = (struct reason){0};
    timer_start(watched->timer, key_source_pause_ns(reading->source, clock_wall_us()));
    replace_source(watched, json_deep_copy(reading->source));
}

static void start_reading(void *argument)
{
    struct watched_source *watched = argument;
    if (!worker_is_busy(watched->worker) && !worker_start(watched->worker))
        note_failure(watched, "no thread could be started to read it");
}

static void free_reading(void *argument)
{
    struct reading *reading = argument;
    json_decref(reading->source);
    free(reading);
}

static void begin_watching(struct watched_source *watched, uv_loop_t *loop)
{
    watched->reading = memory_new(1, sizeof *watched->reading);
    watched->reading->watched = watched;
    watched->reading->source = json_deep_copy(watched->source);
    watched->worker = worker_new(loop, read_source, on_read, watched->reading);
    watched->timer = timer_new(loop, start_reading, watched);
    timer_start(watched->timer,
                keys_of(watched) ? key_source_pause_ns(watched->source, clock_wall_us()) : 0);
}

static struct watched_source *find_or_add(struct key_refresher *refresher, const json_t *source,
                                          uv_loop_t *loop)
{
    for (size_t i = 0; !key_source_is_client(source) && i < refresher->count; i++) {
        if (json_equal(refresher->sources[i].source, source))
            return &refresher->sources[i];
    }
    struct watched_source *watched = &refresher->sources[refresher->count++];
    watched->refresher = refresher;
    watched->source = json_deep_copy(source);
    watched->targets = json_object();
    if (keys_of(watched))
        random_id(refresher->version);
    if (!key_source_is_client(source))
        begin_watching(watched, loop);
    return watched;
}

struct key_refresher *key_refresher_new(uv_loop_t *loop, const json_t *sources,
                                        const struct key_refresher_handlers *handlers, void *owner)
{
    if (json_object_size(sources) == 0)
        return NULL;
    g_assert(json_object_size(sources) <= MAX_TARGETS);
    struct key_refresher *refresher = memory_new(1, sizeof *refresher);
    refresher->handlers = handlers;
    refresher->owner = owner;
    const char *target = NULL;
    json_t *source = NULL;
    json_object_foreach ((json_t *)sources, target, source)
        field_set_flag(find_or_add(refresher, source, loop)->targets, target, true);
    return refresher;
}

void key_refresher_free(struct key_refresher *refresher)
{
    for (size_t i = 0; refresher && i < refresher->count; i++) {
        struct watched_source *watched = &refresher->sources[i];
        timer_free(watched->timer);
        if (watched->worker)
            worker_abandon(watched->worker, free_reading);
        json_decref(watched->source);
        json_decref(watched->targets);
    }
    free(refresher);
}

bool key_refresher_is_ready(const struct key_refresher *refresher)
{
    for (size_t i = 0; refresher && i < refresher->count; i++) {
        if (!keys_of(&refresher->sources[i]))
            return false;
    }
    return true;
}

const char *key_refresher_problem(const struct key_refresher *refresher)
{
    for (size_t i = 0; refresher && i < refresher->count; i++) {
        if (reason_is_set(&refresher->sources[i].problem))
            return refresher->sources[i].problem.text;
    }
    return NULL;
}

json_t *key_refresher_keys(const struct key_refresher *refresher)
{
    json_t *all_keys = json_object();
    for (size_t i = 0; refresher && i < refresher->count; i++) {
        const struct watched_source *watched = &refresher->sources[i];
        const char *target = NULL;
        json_t *unused = NULL;
        if (!keys_of(watched))
            continue;
        json_object_foreach (watched->targets, target, unused)
            json_object_set_new(all_keys, target, json_deep_copy(keys_of(watched)));
    }
    return all_keys;
}

const char *key_refresher_version(const struct key_refresher *refresher)
{
    return refresher ? refresher->version : "";
}

void key_refresher_hurry(struct key_refresher *refresher, const char *target)
{
    for (size_t i = 0; refresher && i < refresher->count; i++) {
        struct watched_source *watched = &refresher->sources[i];
        int64_t now_ns = clock_monotonic_ns();
        if (!watched->timer || now_ns < watched->next_hurry_ns ||
            (target && !field_is_set(watched->targets, target)))
            continue;
        watched->next_hurry_ns = now_ns + HURRY_PERIOD_NS;
        timer_start(watched->timer, 0);
    }
}

static struct watched_source *find_client_source(struct key_refresher *refresher,
                                                 const char *target)
{
    for (size_t i = 0; refresher && i < refresher->count; i++) {
        struct watched_source *watched = &refresher->sources[i];
        if (key_source_is_client(watched->source) && field_is_set(watched->targets, target))
            return watched;
    }
    return NULL;
}

static bool check_sent_keys(const struct watched_source *watched, const json_t *keys,
                            struct error *error)
{
    if (!watched)
        return FAIL(error, "it names a target whose keys did not come in `keys` with the run");
    if (keys_of(watched) && field_is_set(keys_of(watched), "aws") != field_is_set(keys, "aws"))
        return FAIL(error, "AWS credentials and a key cannot replace each other");
    return target_keys_check(keys, error);
}

bool key_refresher_accept(struct key_refresher *refresher, const json_t *keys, struct error *error)
{
    const char *target = NULL;
    json_t *sent = NULL;
    if (json_object_size(keys) == 0)
        return FAIL(error, "expected an object with the keys of each target");
    json_object_foreach ((json_t *)keys, target, sent) {
        if (!check_sent_keys(find_client_source(refresher, target), sent, error))
            return false;
    }
    json_object_foreach ((json_t *)keys, target, sent)
        replace_source(find_client_source(refresher, target), key_source_for_client(sent));
    return true;
}
