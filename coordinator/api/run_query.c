#include "coordinator/api/run_query.h"

#include <string.h>

#include "common/json_fields.h"
#include "coordinator/analysis/verdict.h"

enum {
    MAX_IDS = 200,
    MAX_SEARCH_BYTES = 1000,
};

/* Each text is NAME=VALUE, or NAME alone. */
static bool read_labels(struct run_filter *filter, const json_t *texts, struct error *error)
{
    if (json_array_size(texts) > MAX_LABELS)
        return FAIL(error, "label: more than the limit of %d labels", MAX_LABELS);
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        const char *equals = strchr(text, '=');
        struct label_filter label = {{text, strcspn(text, "=")}, equals ? equals + 1 : NULL};
        char *name = g_strndup(label.name.data, label.name.length);
        bool is_valid = text_is_name(name) && (!label.value || label.value[0]);
        g_free(name);
        if (!is_valid)
            return FAIL(error, "label: expected NAME=VALUE, or NAME for any value, not '%.80s'",
                        text);
        filter->labels[filter->label_count++] = label;
    }
    return true;
}

static bool add_status_or_state(struct run_filter *filter, const char *word, struct error *error)
{
    const char *status = verdict_status_name(verdict_status_named(word));
    int state = text_index(RUN_STATE_NAMES, word);
    if (state >= 0) {
        filter->states |= 1U << state;
        return true;
    }
    if (!text_equals(status, word))
        return FAIL(error,
                    "status: '%.64s' is neither a status (ok, missed, down, no_data) nor a state "
                    "(waiting, running, complete, incomplete, failed)",
                    word);
    if (!filter->statuses)
        filter->statuses = g_ptr_array_new();
    if (!g_ptr_array_find(filter->statuses, status, NULL))
        g_ptr_array_add(filter->statuses, (void *)status);
    return true;
}

/* The words are divided by commas. */
static bool read_statuses(struct run_filter *filter, const char *text, struct error *error)
{
    char **words = g_strsplit(text, ",", -1);
    bool is_valid = true;
    for (char **word = words; is_valid && *word; word++)
        is_valid = add_status_or_state(filter, g_strstrip(*word), error);
    g_strfreev(words);
    return is_valid;
}

static bool read_id(const char *key, const char *text, int64_t least_id, int64_t *id,
                    struct error *error)
{
    gint64 number = 0;
    if (!g_ascii_string_to_signed(text, 10, least_id, INT64_MAX, &number, NULL))
        return FAIL(error, "%s: expected a run's number, not '%.64s'", key, text);
    *id = number;
    return true;
}

/* The numbers are divided by commas. */
static bool read_ids(struct run_filter *filter, const char *text, struct error *error)
{
    char **words = g_strsplit(text, ",", -1);
    bool is_valid = g_strv_length(words) <= MAX_IDS ||
                    FAIL(error, "ids: more than the limit of %d runs", MAX_IDS);
    filter->ids = text[0] ? json_array() : NULL;
    for (char **word = words; is_valid && *word; word++) {
        int64_t id = 0;
        is_valid = read_id("ids", g_strstrip(*word), 1, &id, error);
        json_array_append_new(filter->ids, json_integer(id));
    }
    g_strfreev(words);
    return is_valid;
}

static bool read_page(struct run_query *query, const json_t *parameters, struct error *error)
{
    const char *before = field_text(parameters, "before");
    const char *after = field_text(parameters, "after");
    if (before[0] && after[0])
        return FAIL(error, "give either `before` or `after`");
    query->order = after[0] ? OLDEST_FIRST : NEWEST_FIRST;
    if (!after[0])
        return !before[0] || read_id("before", before, 1, &query->filter.before_id, error);
    return read_id("after", after, 0, &query->filter.after_id, error) &&
           (query->filter.after_id < INT64_MAX || FAIL(error, "after: no run has a higher number"));
}

static bool read_steps(struct run_filter *filter, const char *text, struct error *error)
{
    filter->omits_steps = text_equals(text, "false");
    return !text[0] || filter->omits_steps || text_equals(text, "true") ||
           FAIL(error, "steps: expected true or false");
}

static bool read_search(struct run_query *query, const char *text, struct error *error)
{
    if (strlen(text) > MAX_SEARCH_BYTES)
        return FAIL(error, "search: more than the limit of %d bytes", MAX_SEARCH_BYTES);
    query->search = g_strstrip(g_strdup(text));
    query->filter.search = query->search[0] ? query->search : NULL;
    return true;
}

static bool read_times(struct run_query *query, const json_t *parameters, int64_t now_us,
                       struct error *error)
{
    if (!time_filter_init(&query->times, parameters, now_us, error))
        return false;
    query->filter.times = time_filter_passes_all(&query->times) ? NULL : &query->times;
    return true;
}

static bool check_is_unfiltered(const json_t *parameters, struct error *error)
{
    static const char *const filters[] = {"label",  "status", "before", "after", "steps",   "ids",
                                          "search", "from",   "to",     "hour",  "weekday", NULL};
    for (const char *const *key = filters; *key; key++) {
        if (field_is_set(parameters, *key))
            return FAIL(error, "`live` does not go with `%s`; use status=waiting,running", *key);
    }
    return true;
}

bool run_query_init(struct run_query *query, const json_t *parameters, int64_t now_us,
                    struct error *error)
{
    const char *name = field_text(parameters, "name");
    *query = (struct run_query){.wants_live = field_is(parameters, "live", "true"),
                                .filter.name = name[0] ? name : NULL};
    struct run_filter *filter = &query->filter;
    return (!query->wants_live || check_is_unfiltered(parameters, error)) &&
           read_labels(filter, json_object_get(parameters, "label"), error) &&
           read_statuses(filter, field_text(parameters, "status"), error) &&
           read_ids(filter, field_text(parameters, "ids"), error) &&
           read_page(query, parameters, error) &&
           read_steps(filter, field_text(parameters, "steps"), error) &&
           read_search(query, field_text(parameters, "search"), error) &&
           read_times(query, parameters, now_us, error);
}

void run_query_fini(struct run_query *query)
{
    g_clear_pointer(&query->filter.statuses, g_ptr_array_unref);
    json_decref(query->filter.ids);
    time_filter_fini(&query->times);
    g_free(query->search);
}
