/* agent/http/socket_times.h: what the kernel knows of a connection: its round-trip time, what the
 * other end has acknowledged, what has been received, and when the newest unread packet arrived. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

#define OUT_OF_ORDER_UNKNOWN UINT32_MAX

/* The counts start with the connection. */
struct receive_counts {
    int64_t at_ns;    /* just after they were read */
    uint64_t bytes;   /* in order; 0 if the kernel does not say */
    uint32_t packets; /* that held data */
    uint32_t out_of_order;
    int64_t
        round_trip_us; /* the recent minimum, which a late acknowledgement leaves alone; or -1 */
};

struct receive_counts socket_receive_counts(int socket);

struct socket_peek {
    uint64_t length;  /* of what is unread, up to a limit */
    int64_t stamp_ns; /* of the last packet of that, on the monotonic clock; 0 if unknown */
};

struct socket_peek socket_peek(int socket, struct clock_step_detector *detector);
