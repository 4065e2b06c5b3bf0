/* agent/http/socket_times.h: what the kernel knows of a connection: its round-trip time, what the
 * other end has acknowledged, and when the unread bytes arrived.
 *
 * The kernel keeps only the time of the newest unread byte. So when a late read finds several
 * events, the earlier ones get a time that is too late; no time is ever too early. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The recent minimum, which a slow or delayed acknowledgement does not inflate; -1 if unknown. */
int64_t socket_round_trip_us(int socket);

/* One reading of what a socket sends. The counts start with the connection. */
struct send_queue {
    int64_t at_ns;
    int64_t round_trip_ns;
    uint64_t segment_bytes;
    uint64_t written_bytes;
    uint64_t unsent_bytes; /* the part of those that the kernel has yet to send */
    uint64_t acknowledged_bytes;
    uint64_t received_bytes;
    bool has_bytes_in_flight;
    bool is_window_closed;
};

/* False if the kernel does not say. The socket may be -1. */
bool socket_read_send_queue(int socket, struct send_queue *queue);

void socket_enable_timestamps(int socket);

/* The kernel's timestamps use the wall clock, so they are wrong across a step of that clock. */
struct clock_step_detector {
    int64_t wall_lead_ns; /* start with clock_wall_lead_ns() */
    int64_t noticed_ns;   /* when the last step was noticed */
};

/* Converts a timestamp to the monotonic clock; 0 if the wall clock may have been stepped since it
 * was taken. No I/O. */
int64_t clock_step_detector_convert(struct clock_step_detector *detector, int64_t wall_ns,
                                    int64_t wall_lead_ns, int64_t now_ns);

/* When the bytes of a read became readable. */
struct read_time {
    int64_t at_ns;    /* monotonic; never early */
    bool is_stamped;  /* it is the kernel's time for all of them */
    int64_t bound_ns; /* else the most by which it can be late */
};

struct socket_arrival {
    int64_t at_ns;         /* monotonic; 0 if unknown */
    uint64_t bytes_so_far; /* received on the socket by then */
};

/* Call it before the socket is read. */
struct socket_arrival socket_peek_arrival(int socket, struct clock_step_detector *detector);

/* Call it after a read. Gives `arrival` again if no bytes have come since it was taken. Otherwise
 * the read may hold newer bytes, so it gives the time now. The socket may be -1. */
struct socket_arrival socket_confirm_arrival(int socket, struct socket_arrival arrival);
