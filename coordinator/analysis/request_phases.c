#include "coordinator/analysis/request_phases.h"

#include "common/clock.h"
#include "coordinator/statistics/metric.h"

static const struct phase NAMED_PHASES[PHASE_COUNT] = {
    [PHASE_LAG] = {.name = "lag", .title = "lag"},
    [PHASE_DNS] = {.name = "dns", .title = "DNS"},
    [PHASE_CONNECT] = {.name = "connect", .title = "connect"},
    [PHASE_TLS] = {.name = "tls", .title = "TLS"},
    [PHASE_UPLOAD] = {.name = "upload", .title = "upload"},
    [PHASE_HEADERS] = {.name = "headers", .title = "wait for headers"},
    [PHASE_BODY] = {.name = "body", .title = "rest of the answer"},
    [PHASE_FIRST_TOKEN] = {.name = "first_token", .title = "wait for first token"},
    [PHASE_GENERATION] = {.name = "generation", .title = "generation"},
    [PHASE_UNTIL_END] = {.name = "until_end", .title = "until it ended"},
};

/* A record has no length for the phase that a failure or a cancellation cut short. */
static enum phase_kind interrupted_phase(const struct record *record)
{
    if (record_has_status(record, STATUS_DNS))
        return PHASE_DNS;
    if (record_has_status(record, STATUS_CONNECT))
        return PHASE_CONNECT;
    if (record_has_status(record, STATUS_TLS))
        return PHASE_TLS;
    if (record->ttft_us != UNKNOWN || record_has_status(record, STATUS_HTTP))
        return PHASE_UNTIL_END;
    if (record->headers_us != UNKNOWN)
        return record->inputs == UNKNOWN ? PHASE_FIRST_TOKEN : PHASE_BODY;
    return record->upload_us == UNKNOWN ? PHASE_UNTIL_END : PHASE_HEADERS;
}

/* Each was rounded by itself, and the upload's end is an estimate, so together they can pass the
 * time that they must fit in. Gives what they leave of it. */
static int64_t fit_network_phases(int64_t *lengths_us, int64_t room_us)
{
    for (enum phase_kind kind = PHASE_DNS; kind <= PHASE_HEADERS; kind++) {
        if (lengths_us[kind] == UNKNOWN)
            continue;
        lengths_us[kind] = least(lengths_us[kind], room_us);
        room_us -= lengths_us[kind];
    }
    return room_us;
}

static void complete_lengths(const struct record *record, int64_t *lengths_us)
{
    int64_t left_us = record_end_us(record) - record->start_us;
    if (record->ttft_us == UNKNOWN) {
        left_us = fit_network_phases(lengths_us, left_us);
    } else {
        int64_t last_token_us = greatest(record->ttft_us, record->e2e_us);
        lengths_us[PHASE_FIRST_TOKEN] = fit_network_phases(lengths_us, record->ttft_us);
        lengths_us[PHASE_GENERATION] = last_token_us - record->ttft_us;
        left_us = greatest(0, left_us - last_token_us);
    }
    if (record->failed_after_us == UNKNOWN && left_us == 0)
        return;
    int64_t *interrupted_us = &lengths_us[interrupted_phase(record)];
    *interrupted_us = greatest(0, *interrupted_us) + left_us;
}

struct request_phases request_phases_of(const struct record *record)
{
    int64_t lengths_us[PHASE_COUNT] = {
        [PHASE_LAG] = record->lag_us,         [PHASE_DNS] = record->dns_us,
        [PHASE_CONNECT] = record->connect_us, [PHASE_TLS] = record->tls_us,
        [PHASE_UPLOAD] = record->upload_us,   [PHASE_HEADERS] = record->headers_us,
        [PHASE_FIRST_TOKEN] = UNKNOWN,        [PHASE_GENERATION] = UNKNOWN,
        [PHASE_UNTIL_END] = UNKNOWN,          [PHASE_BODY] = UNKNOWN,
    };
    /* Release 0.1.0 did not record how long a failure took. */
    if (record_has_whole_answer(record))
        lengths_us[PHASE_BODY] = fit_network_phases(lengths_us, record->e2e_us);
    else if (record->ttft_us != UNKNOWN || record->failed_after_us != UNKNOWN)
        complete_lengths(record, lengths_us);
    struct request_phases phases = {0};
    for (enum phase_kind kind = PHASE_LAG; kind < PHASE_COUNT; kind++) {
        if (lengths_us[kind] == UNKNOWN)
            continue;
        struct phase *phase = &phases.items[phases.count++];
        *phase = NAMED_PHASES[kind];
        phase->kind = kind;
        phase->from_us = phases.total_us;
        phase->length_us = lengths_us[kind];
        phases.total_us += phase->length_us;
    }
    return phases;
}

int64_t request_own_setup_us(const struct record *record)
{
    if (record->own_setup_us == UNKNOWN)
        return UNKNOWN;
    return least(record->own_setup_us,
                 greatest(0, record->connect_us) + greatest(0, record->tls_us));
}
