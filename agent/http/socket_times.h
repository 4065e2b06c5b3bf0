/* agent/http/socket_times.h: what the kernel knows of a connection: its round trip, and when the
 * bytes that wait in it arrived.
 *
 * An arrival is never earlier than the truth. It is that of the newest byte, so it repairs a late
 * read only as far back as that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The lowest of late, which a slow or delayed acknowledgement does not inflate; -1 if unknown. */
int64_t socket_round_trip_us(int socket);

void socket_ask_for_arrivals(int socket);

/* The kernel stamps by the wall clock, so a step of that must be noticed. */
struct step_watch {
    int64_t wall_lead_ns; /* start with clock_wall_lead_ns() */
    int64_t noticed_ns;
};

/* A stamp on the monotonic clock, or 0 if the wall clock may have been stepped since. No I/O. */
int64_t step_watch_convert(struct step_watch *watch, int64_t wall_ns, int64_t wall_lead_ns,
                           int64_t now_ns);

struct socket_arrival {
    int64_t at_ns; /* monotonic; 0 if unknown */
    uint64_t bytes_so_far;
};

/* Before the socket is read. */
struct socket_arrival socket_peek_arrival(int socket, struct step_watch *watch);

/* After a read: the arrival if nothing has come since, which the read may have taken too; otherwise
 * the time now. The socket may be -1. */
struct socket_arrival socket_confirm_arrival(int socket, struct socket_arrival arrival);
