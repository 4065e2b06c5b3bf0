#include "agent/http/read_timing.h"

/* A stream whose packets come closer together might have two in one batch, and one stamp. */
static const int64_t LEAST_GAP_FOR_BATCHES_NS = 4 * MILLISECOND_NS;

/* NULL if it is not known. */
static struct connection *connection_of(const struct transfer *transfer)
{
    struct pool *pool = transfer->context->pool;
    if (transfer->attempt.socket >= 0)
        return pool_connection(pool, transfer->attempt.socket);
    struct connection *served = pool_current_pass(pool)->connection;
    bool is_its_own =
        served && served->easy == transfer->attempt.easy && !transfer->context->target->http2;
    return is_its_own ? served : NULL;
}

struct read_time transfer_time_read(struct transfer *transfer)
{
    struct connection *connection = connection_of(transfer);
    int64_t sending_ns = transfer->response.times.sending_ns;
    struct read_time time = {0};
    if (connection) {
        bool is_its_turn = connection == pool_current_pass(transfer->context->pool)->connection;
        time = connection_time_read(connection, is_its_turn);
        if (transfer->response.rtt_us < 0)
            transfer->response.rtt_us = connection->arrival.counts.round_trip_us;
    }
    if (time.at_ns <= sending_ns)
        time = (struct read_time){.at_ns = clock_monotonic_ns(), .bound_ns = NEVER_NS};
    time.at_ns = greatest(time.at_ns, transfer->read_ns);
    time.bound_ns = least(time.bound_ns, time.at_ns - sending_ns);
    transfer->read_ns = time.at_ns;
    return time;
}

void transfer_note_steady_read(struct transfer *transfer, const struct read_time *time)
{
    int64_t previous_ns = transfer->steady_read_ns;
    struct connection *connection = connection_of(transfer);
    transfer->steady_read_ns = time->at_ns;
    if (!previous_ns || previous_ns == time->at_ns || !connection ||
        transfer->context->target->http2)
        return;
    connection->states[0] = (struct memory_range){transfer, sizeof *transfer};
    connection->states[1] =
        (struct memory_range){transfer->request.owner, transfer->request.owner_bytes};
    transfer->is_fast |= time->at_ns - previous_ns < LEAST_GAP_FOR_BATCHES_NS;
    connection_allow_batches(connection, time->is_stamped && !transfer->is_fast);
}
