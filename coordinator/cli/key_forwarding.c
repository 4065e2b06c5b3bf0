#include "coordinator/cli/key_forwarding.h"

#include "common/json_fields.h"
#include "common/log.h"
#include "common/plan/plan.h"
#include "coordinator/spec/key_source.h"

/* The targets that a spec has, or as many as it may have. */
struct target_sections {
    struct section items[MAX_TARGETS];
    size_t count;
};

static struct target_sections list_targets(struct document *document, struct error *error)
{
    struct section root = section_root(document, error);
    struct section list = key_section(&root, KEY_TARGETS);
    struct target_sections targets = {0};
    if (!list.value)
        targets.items[targets.count++] = key_section(&root, KEY_TARGET);
    for (size_t i = 0; i < json_array_size(list.value) && i < MAX_TARGETS; i++)
        targets.items[targets.count++] = section_item(&list, i);
    return targets;
}

/* A value's origin holds its text too. */
static void remove_local_keys(const struct section *target)
{
    static const enum spec_key keys[] = {KEY_TARGET_API_KEY_FILE, KEY_TARGET_API_KEY_COMMAND,
                                         KEY_TARGET_API_KEY_REFRESH, KEY_NONE};
    for (const enum spec_key *key = keys; *key != KEY_NONE; key++) {
        json_object_del(target->document->origins, key_section(target, *key).path);
        json_object_del(target->value, key_name(*key));
    }
}

/* Targets with the same source get the same keys, from one reading. */
static bool read_once(json_t *source, const json_t *earlier_sources, struct error *error)
{
    const char *target = NULL;
    json_t *earlier = NULL;
    json_object_foreach ((json_t *)earlier_sources, target, earlier) {
        json_t *merged = json_copy(earlier);
        json_object_update(merged, source);
        bool is_same = json_equal(merged, earlier);
        json_decref(merged);
        if (is_same)
            return json_object_update(source, earlier) == 0;
    }
    return key_source_read(source, error);
}

static bool take_source(json_t *sources, const struct section *target)
{
    const char *name = "";
    json_t *source = NULL;
    struct error problem;
    if (!key_read_text(target, KEY_TARGET_NAME, &name) || !key_source_describe(target, &source))
        return false;
    bool is_read = !source || read_once(source, sources, &problem) ||
                   REFUSE(target, key_source_name(source), "%s", problem.text);
    if (source)
        json_object_set_new(sources, name, source);
    remove_local_keys(target);
    return is_read;
}

json_t *key_forwarding_read_sources(struct document *document, struct error *error)
{
    struct target_sections targets = list_targets(document, error);
    json_t *sources = json_object();
    for (size_t i = 0; i < targets.count; i++) {
        if (!take_source(sources, &targets.items[i])) {
            json_decref(sources);
            return NULL;
        }
    }
    return sources;
}

void key_forwarding_add_keys(json_t *submission, const json_t *sources)
{
    const char *target = NULL;
    json_t *source = NULL;
    json_object_foreach ((json_t *)sources, target, source)
        json_object_set(field_object(submission, "keys"), target, json_object_get(source, "keys"));
}

void key_forwarding_warn_of_detaching(const json_t *sources)
{
    const char *target = NULL;
    json_t *source = NULL;
    json_object_foreach ((json_t *)sources, target, source) {
        if (key_source_may_change(source))
            log_line("target %s keeps the key that `%s` gave just now, even if that expires. To "
                     "have it renewed, leave out --detach, or give the spec to `ttfleet serve` as "
                     "a file",
                     target, key_source_name(source));
    }
}

bool key_forwarding_check_schedule(struct document *document, struct error *error)
{
    static const enum spec_key keys[] = {KEY_TARGET_API_KEY_FILE, KEY_TARGET_API_KEY_COMMAND,
                                         KEY_TARGET_AWS, KEY_TARGET_CLIENT_CERT, KEY_NONE};
    struct target_sections targets = list_targets(document, error);
    for (size_t i = 0; i < targets.count; i++) {
        enum spec_key key = key_first_set(&targets.items[i], keys);
        if (key != KEY_NONE)
            return REFUSE_KEY(
                &targets.items[i], key,
                "a run that starts later cannot get keys from this machine, and serve "
                "stores none. Put the spec, with a `schedule`, on serve's machine, "
                "and give it to `ttfleet serve` as a file");
    }
    return true;
}

static void on_change(void *argument)
{
    struct key_forwarder *forwarder = argument;
    forwarder->has_unsent_keys = true;
}

/* It is shown once it comes back among the run's notes. */
static void on_failure(void *argument, const char *problem)
{
    struct key_forwarder *forwarder = argument;
    reason_set(&forwarder->unsent_problem, "%s", problem);
}

void key_forwarder_start(struct key_forwarder *forwarder, uv_loop_t *loop, const json_t *sources)
{
    static const struct key_refresher_handlers handlers = {on_change, on_failure};
    forwarder->refresher = key_refresher_new(loop, sources, &handlers, forwarder);
}

void key_forwarder_fini(struct key_forwarder *forwarder)
{
    key_refresher_free(forwarder->refresher);
}

static void send_keys(struct key_forwarder *forwarder)
{
    static const struct api_operation operation = {"POST", "/runs/{run}/keys", NULL, true};
    struct exchange exchange = {
        .parameters = json_pack("{ss}", "run", forwarder->run_key),
        .body = json_pack("{so}", "keys", key_refresher_keys(forwarder->refresher)),
    };
    if (reason_is_set(&forwarder->unsent_problem))
        field_set_text(exchange.body, "problem", forwarder->unsent_problem.text);
    enum http_status status = client_call(forwarder->client, &operation, &exchange);
    if (status == HTTP_OK)
        forwarder->unsent_problem = (struct reason){0};
    forwarder->has_unsent_keys = status != HTTP_OK;
    bool is_over = status == HTTP_CONFLICT;
    if (status != HTTP_OK && !is_over && !forwarder->has_noted_refusal) {
        struct reason note;
        reason_set(&note, "serve did not take the new key: %s; trying again", exchange.error.text);
        live_view_note(forwarder->view, note.text);
    }
    forwarder->has_noted_refusal = status != HTTP_OK;
    exchange_fini(&exchange);
}

void key_forwarder_follow(struct key_forwarder *forwarder, const json_t *progress)
{
    if (!forwarder->refresher || !json_is_object(progress))
        return;
    int64_t refused_requests = field_integer(progress, "refused_keys");
    if (refused_requests > forwarder->refused_requests)
        key_refresher_hurry(forwarder->refresher, NULL);
    forwarder->refused_requests = refused_requests;
    if (forwarder->has_unsent_keys || reason_is_set(&forwarder->unsent_problem) ||
        field_flag(progress, "lacks_keys"))
        send_keys(forwarder);
}
