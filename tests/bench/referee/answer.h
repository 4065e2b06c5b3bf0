/* tests/bench/referee/answer.h: streams each answer's tokens when they are due, and logs what was
 * really done, in one row of CSV for each POST request.
 *
 *   request_id       its X-Request-Id
 *   outcome          ok; error, for a 500; or cut, if the connection ended first
 *   wait_ns          the planned wait for the first token, from when the request had been read
 *   arrived_ns       when the kernel received the request's first bytes
 *   uploaded_ns      and its last
 *   first_ns         when the first token was handed to the kernel
 *   last_ns          and the last
 *   tokens           how many were sent
 *   client_port      names the connection
 *   request_offset   in its input, the bytes before the request
 *   first_offset     in its output, the bytes up to the end of the first token
 *   last_offset      and of the last */
#pragma once

#include <stdio.h>

#include "common/random.h"
#include "tests/bench/referee/due_queue.h"
#include "tests/bench/referee/request.h"

struct behavior {
    int64_t ttft_ns;
    int64_t jitter_ns; /* up to this much is added to it, uniformly */
    int64_t gap_ns;
    double error_share;
    double stall_share;
    int64_t stall_ns; /* added to the first gap */
    double close_share;
};

struct answerer {
    struct behavior behavior;
    struct random random;
    struct due_queue queue;
    FILE *log;
};

struct answer;

/* How one version of HTTP writes an answer. */
struct answer_writer {
    void (*write_empty)(struct answer *answer, int status);
    void (*write_headers)(struct answer *answer);
    bool (*write_events)(struct answer *answer, struct span events, bool is_last);

    /* The answer is over, in whatever way, and may be freed. */
    void (*release)(struct answer *answer);
};

struct token_mark {
    int64_t handed_ns;
    int64_t offset;
};

struct answer {
    /* Set by the connection. */
    struct answerer *answerer;
    struct transport *transport;
    const struct answer_writer *writer;
    void *owner;
    struct request request;

    bool is_streaming;
    bool closes_connection;
    struct deadline deadline;
    int64_t wait_ns;
    int64_t tokens;
    int64_t sent;
    struct token_mark first;
    struct token_mark last;
};

bool answerer_open_log(struct answerer *answerer, const char *path);

/* False if it could not be written. */
bool answerer_close_log(struct answerer *answerer);

/* 0 if no token is due. */
int64_t answerer_next_due_ns(const struct answerer *answerer);
void answerer_send_due_tokens(struct answerer *answerer, int most);

/* Call once the request is whole. Any method but POST gets an empty 200, and is not logged. */
void answer_begin(struct answer *answer);

/* Ends it early, at any point from the request's first byte on. */
void answer_cut(struct answer *answer);
