/* agent/http/arrival.h: when the bytes that libcurl reads from one socket became readable.
 *
 * A peek before the read gives the kernel's stamp of the newest packet. That is used only if no
 * byte came between the peek and the read, and the packet was not waiting for a lost one. Otherwise
 * the time after the read is used. So no time is early, and one that can be late has a bound.
 * No I/O. A zeroed struct is that of a new socket. */
#pragma once

#include "agent/http/socket_times.h"
#include "agent/http/wake_clock.h"

struct read_time {
    int64_t at_ns;    /* monotonic; never early */
    bool is_stamped;  /* the bytes came in one packet, and this is the kernel's time for it */
    int64_t bound_ns; /* else the most by which it can be late */
};

struct arrival_state {
    struct receive_counts counts; /* after the last read */
    struct read_time time;        /* of the bytes up to those */
    bool has_bound;
    struct ready_time ready; /* of the oldest bytes that may be unread */

    /* From a peek, until the read that follows it. */
    bool has_peeked;
    int64_t stamp_ns;
    uint64_t peeked_until_bytes;
    bool has_older_bytes;
    bool has_unseen_bytes; /* a FIN counts as a byte, and gives its stamp to the packet before it */
};

/* Whether the socket was found empty after the last counts were taken. Those then tell how many
 * bytes have been read, which spares a system call before the peek. */
bool arrival_knows_bytes_read(const struct arrival_state *state, int64_t empty_at_ns);

/* `before` was taken just before the peek; it is NULL if arrival_knows_bytes_read. */
void arrival_note_peek(struct arrival_state *state, const struct receive_counts *before,
                       struct socket_peek peek, struct ready_time ready);

/* For a read that no peek came before. */
void arrival_note_unannounced_read(struct arrival_state *state, struct ready_time ready);

/* Sets state->time, but for its bound, from counts that were taken after a read. */
void arrival_note_read(struct arrival_state *state, const struct receive_counts *after);

/* Call it unless state->has_bound. `core_wait_ns` is taken off the likely time of readiness. */
void arrival_set_bound(struct arrival_state *state, int64_t core_wait_ns);
