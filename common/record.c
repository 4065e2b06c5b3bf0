#include "common/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/random.h"

const char *const REQUEST_STATUS_NAMES[] = {
    "ok",           "dns",       "connect", "tls",       "timeout",   "http",
    "stream_error", "truncated", "empty",   "malformed", "cancelled", NULL,
};

const char *const TPOT_BASIS_NAMES[] = {
    "all_tokens", "running_usage", "answer_span",   "byte_share", "one_event",
    "held_back",  "replayed",      "unseen_tokens", NULL,
};

#define FIELD_NAMED(member, column, exported, kind)                                                \
    {                                                                                              \
        (column), (exported), (kind), offsetof(struct record, member),                             \
            sizeof(((struct record *)NULL)->member)                                                \
    }
#define FIELD(member, exported, kind) FIELD_NAMED(member, #member, exported, kind)
#define TEXT(name) FIELD(name, #name, FIELD_TEXT)
#define COUNT(name) FIELD(name, #name, FIELD_COUNT)
#define FLAG(name) FIELD(name, #name, FIELD_FLAG)
#define DURATION(name) FIELD(name##_us, #name "_ms", FIELD_DURATION)
#define INSTANT(name) FIELD(name##_us, #name, FIELD_INSTANT)

const struct record_field RECORD_FIELDS[] = {
    TEXT(request_id),
    TEXT(region),
    TEXT(agent),
    TEXT(target),
    COUNT(stage),
    TEXT(part),
    COUNT(prefix_group),
    COUNT(conversation),
    COUNT(turn),
    FLAG(warmup),
    INSTANT(due),
    INSTANT(start),
    DURATION(lag),
    TEXT(status),
    COUNT(http_status),
    TEXT(error),
    TEXT(finish_reason),
    DURATION(failed_after),
    DURATION(ttft),
    DURATION(ttfa),
    DURATION(e2e),
    DURATION(tpot),
    DURATION(itl_max),
    COUNT(chunks),
    COUNT(max_events_per_read),
    COUNT(input_tokens),
    COUNT(output_tokens),
    COUNT(cached_tokens),
    COUNT(reasoning_tokens),
    TEXT(token_source),
    COUNT(asked_input_tokens),
    COUNT(asked_output_tokens),
    DURATION(server_queue),
    DURATION(server_prefill),
    DURATION(server_processing),
    FLAG(reused),
    DURATION(dns),
    DURATION(connect),
    DURATION(tls),
    DURATION(upload),
    DURATION(headers),
    DURATION(rtt),
    FIELD(gaps, "itl_histogram", FIELD_HISTOGRAM),

    /* New fields go last, so that the columns of a CSV export keep their places. */
    TEXT(model),
    FLAG(refused),
    TEXT(tpot_basis),
    COUNT(cache_write_tokens),
    COUNT(least_input_tokens),
    COUNT(resends),
    DURATION(retry_after),
    TEXT(backend),
    DURATION(itl_max_at),
    DURATION(own_setup),
    TEXT(conversation_name),
    COUNT(conversation_requests),
    COUNT(subagent),
    DURATION(idle),
    COUNT(cacheable_tokens),
    FLAG(checked),
    FIELD_NAMED(check, "failed_check", "check", FIELD_TEXT), /* CHECK is a keyword of SQL */
    COUNT(inputs),
    TEXT(checks),
};

const size_t RECORD_FIELD_COUNT = ARRAY_LENGTH(RECORD_FIELDS);

void record_init(struct record *record)
{
    memset(record, 0, sizeof *record);
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (field->kind != FIELD_TEXT && field->kind != FIELD_HISTOGRAM)
            record_set_number(record, field, UNKNOWN);
    }
}

void record_fini(struct record *record)
{
    buffer_fini(&record->gaps);
}

int64_t record_number(const struct record *record, const struct record_field *field)
{
    int64_t value = 0;
    memcpy(&value, (const char *)record + field->offset, sizeof value);
    return value;
}

const char *record_text(const struct record *record, const struct record_field *field)
{
    return (const char *)record + field->offset;
}

void record_set_number(struct record *record, const struct record_field *field, int64_t value)
{
    memcpy((char *)record + field->offset, &value, sizeof value);
}

void record_set_text(struct record *record, const struct record_field *field, const char *text)
{
    text_clean((char *)record + field->offset, field->bytes, text);
}

void record_set_backend(struct record *record, const char *name)
{
    if (strlen(name) < sizeof record->backend) {
        text_clean(record->backend, sizeof record->backend, name);
        return;
    }
    char start[sizeof record->backend - (sizeof "~12345678" - 1)];
    uint64_t hash = random_seed_from(name);
    text_clean(start, sizeof start, name);
    snprintf(record->backend, sizeof record->backend, "%s~%08x", start,
             (uint32_t)(hash ^ (hash >> 32)));
}

void record_set_status(struct record *record, enum request_status status)
{
    text_clean(record->status, sizeof record->status, REQUEST_STATUS_NAMES[status]);
}

void record_set_tpot_basis(struct record *record, enum tpot_basis basis)
{
    text_clean(record->tpot_basis, sizeof record->tpot_basis, TPOT_BASIS_NAMES[basis]);
}

bool record_has_tpot_basis(const struct record *record, enum tpot_basis basis)
{
    return text_equals(record->tpot_basis, TPOT_BASIS_NAMES[basis]);
}

int64_t record_answer_tokens(const struct record *record)
{
    return record->output_tokens - greatest(0, record->reasoning_tokens);
}

int64_t record_end_us(const struct record *record)
{
    return record->start_us + greatest(0, greatest(record->e2e_us, record->failed_after_us));
}

int64_t record_judged_us(const struct record *record, int64_t since_start_us, bool is_open_loop)
{
    if (since_start_us == UNKNOWN || !is_open_loop)
        return since_start_us;
    return since_start_us + greatest(0, record->lag_us);
}

bool request_id_names_run(const char *request_id)
{
    return strspn(request_id, "0123456789abcdef") == REQUEST_ID_RUN_BYTES &&
           request_id[REQUEST_ID_RUN_BYTES] == '-';
}

bool request_ids_differ_in_run(const char *left, const char *right)
{
    return request_id_names_run(left) && request_id_names_run(right) &&
           strncmp(left, right, REQUEST_ID_RUN_BYTES) != 0;
}

void record_list_add(struct record_list *list, const struct record *record)
{
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = *record;
}

void record_list_fini(struct record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        record_fini(&list->items[i]);
    free(list->items);
    *list = (struct record_list){0};
}
