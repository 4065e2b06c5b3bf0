#include "coordinator/analysis/failure_counts.h"

#include <stdio.h>

struct cause {
    char *name;
    char *status;
    char *message;
    int64_t count;
};

static void cause_free(void *argument)
{
    struct cause *cause = argument;
    g_free(cause->name);
    g_free(cause->status);
    g_free(cause->message);
    g_free(cause);
}

static size_t cause_count(const struct failure_counts *counts)
{
    return counts->causes ? counts->causes->len : 0;
}

/* `status` and `message` are kept only if the cause is new. */
static struct cause *cause_named(struct failure_counts *counts, const char *name,
                                 const char *status, const char *message)
{
    if (!counts->causes) {
        counts->causes = g_ptr_array_new_with_free_func(cause_free);
        counts->causes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    }
    struct cause *cause = g_hash_table_lookup(counts->causes_by_name, name);
    if (cause)
        return cause;
    cause = g_new(struct cause, 1);
    *cause = (struct cause){g_strdup(name), g_strdup(status), g_strdup(message), 0};
    g_ptr_array_add(counts->causes, cause);
    g_hash_table_insert(counts->causes_by_name, cause->name, cause);
    return cause;
}

struct cause_name cause_name_of_http_status(int64_t http_status)
{
    struct cause_name name;
    snprintf(name.text, sizeof name.text, "http %lld", (long long)http_status);
    return name;
}

void failure_counts_add(struct failure_counts *counts, const struct record *record)
{
    struct cause_name http_name = cause_name_of_http_status(record->http_status);
    const char *name = record_has_status(record, STATUS_HTTP) ? http_name.text : record->status;
    cause_named(counts, name, record->status, record->error)->count++;
}

void failure_counts_merge(struct failure_counts *counts, const struct failure_counts *other)
{
    for (size_t i = 0; i < cause_count(other); i++) {
        const struct cause *cause = other->causes->pdata[i];
        cause_named(counts, cause->name, cause->status, cause->message)->count += cause->count;
    }
}

/* Only the causes of HTTP failures share a status, so there are few statuses. */
static void add_to_status(struct failure_summary *summary, const struct cause *cause,
                          struct arena *arena)
{
    size_t i = 0;
    while (i < summary->status_count && !text_equals(summary->statuses[i].name, cause->status))
        i++;
    if (i == summary->status_count)
        summary->statuses[summary->status_count++].name = arena_copy_text(arena, cause->status);
    summary->statuses[i].count += cause->count;
}

struct failure_summary failure_counts_summarize(const struct failure_counts *counts,
                                                struct arena *arena)
{
    struct failure_summary summary = {.cause_count = cause_count(counts)};
    summary.causes = arena_allocate(arena, summary.cause_count, sizeof *summary.causes);
    summary.statuses = arena_allocate(arena, summary.cause_count, sizeof *summary.statuses);
    for (size_t i = 0; i < summary.cause_count; i++) {
        const struct cause *cause = counts->causes->pdata[i];
        summary.causes[i] = (struct failure_cause){
            .name = arena_copy_text(arena, cause->name),
            .count = cause->count,
            .message = arena_copy_text(arena, cause->message),
        };
        add_to_status(&summary, cause, arena);
    }
    return summary;
}

void failure_counts_fini(struct failure_counts *counts)
{
    g_clear_pointer(&counts->causes_by_name, g_hash_table_unref);
    g_clear_pointer(&counts->causes, g_ptr_array_unref);
}
