#include "coordinator/run/participant_link.h"

#include "common/json_fields.h"

enum {
    CHUNK_BYTES = 64 * 1024
};

/* Even the shortest schedule gives a target this long to answer. */
static const int64_t LEAST_PATIENCE_NS = 5 * SECOND_NS;

/* Their names in the protocol. */
static const char *const ORDER_NAMES[] = {
    [ORDER_HOLD] = "hold",
    [ORDER_GO] = "go",
    [ORDER_DRAIN] = "drain",
    [ORDER_CANCEL] = "cancel",
};

static void add_keys(json_t *message, const struct key_refresher *keys)
{
    json_object_set_new(message, "keys", key_refresher_keys(keys));
    field_set_text(message, "keys_version", key_refresher_version(keys));
}

void participant_send_keys(const struct participant_link *link, const struct run_terms *terms,
                           struct peer *peer, const json_t *job)
{
    const char *version = key_refresher_version(terms->keys);
    if (!version[0] || field_is(job, "keys_version", version) ||
        !participant_is_active(link->state))
        return;
    json_t *message = json_pack("{ss ss}", "type", "keys", "run", terms->key);
    add_keys(message, terms->keys);
    link_send(peer->link, message);
}

void participant_send_share(struct participant_link *link, const struct run_terms *terms,
                            struct peer *peer)
{
    const struct participant *participant = link->participant;
    const struct run_timing *timing = &terms->state->timing;
    if (link->share_peer_number == peer->number || !key_refresher_is_ready(terms->keys))
        return;
    link->share_peer_number = peer->number;
    link->attachment_sent = (struct attachment_cursor){0};
    json_t *message = json_pack("{ss ss}", "type", "prepare", "run", terms->key);
    json_object_set(message, "plan", terms->plan->document);
    json_object_set_new(message, "share", share_to_json(&participant->share));
    field_set_integer(message, "attachment_bytes",
                      (int64_t)attachment_wire_bytes(terms->spec->attachment));
    if (takeover_is_set(&participant->takeover))
        json_object_set_new(message, "takeover", takeover_to_json(&participant->takeover));
    if (terms->keys)
        add_keys(message, terms->keys);
    if (timing->is_scheduled)
        field_set_integer(
            message, "patience_ns",
            greatest(LEAST_PATIENCE_NS, timing->patience_ends_ns - clock_monotonic_ns()));
    link_send(peer->link, message);
    link_await_drain(peer->link);
}

void participant_send_next_chunk(struct participant_link *link, const struct run_terms *terms,
                                 struct peer *peer)
{
    if (link->share_peer_number != peer->number || terms->state->order > ORDER_GO ||
        !participant_is_active(link->state))
        return;
    struct buffer chunk = {0};
    attachment_next_chunk(terms->spec->attachment, &link->attachment_sent, CHUNK_BYTES, &chunk);
    if (chunk.length > 0) {
        json_t *message = json_pack("{ss ss}", "type", "chunk", "run", terms->key);
        link_send_with_payload(peer->link, message, buffer_span(&chunk));
        link_await_drain(peer->link);
    }
    buffer_fini(&chunk);
}

json_t *participant_order(struct participant_link *link, const struct run_terms *terms,
                          enum run_order order)
{
    const char *why = terms->state->stop_reason.text;
    if (!participant_is_active(link->state) && order <= ORDER_GO) {
        order = ORDER_CANCEL;
        why = loss_cause_text(link->state->loss);
    }
    link->state->was_ordered_to_go |= order == ORDER_GO;
    json_t *message = json_object();
    field_set_text(message, "type", "order");
    field_set_text(message, "run", terms->key);
    field_set_text(message, "order", ORDER_NAMES[order]);
    field_set_integer(message, "start_ns", terms->state->start_ns);
    field_set_text(message, "why", why);
    return message;
}

bool participant_owns_job(const struct participant_link *link, const json_t *job)
{
    return text_equals(field_text(job, "source"), link->participant->takeover.source);
}

struct job_report job_report_from_json(const json_t *job)
{
    struct job_report report = {
        .exists = job != NULL,
        .started = field_integer(job, "started"),
        .ended = field_integer(job, "ended"),
    };
    const json_t *targets = json_object_get(job, "ready");
    report.ready = targets != NULL;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        bool is_pending = field_flag(target, "pending");
        report.ready &= !is_pending;
        report.has_target_ready |= !is_pending && !field_flag(target, "failed");
    }
    return report;
}
