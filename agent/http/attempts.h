/* agent/http/attempts.h: hands a transfer to libcurl, and does so again where the server cannot
 * have processed it. Private to this folder.
 *
 * Another attempt follows, with the clock running on, when:
 * - an address of the host fails or stays silent, and there is another;
 * - an HTTP/2 server refused the stream, up to a few times;
 * - libcurl found no connection to reuse, and has to be set up differently for a new one;
 * - the connection that it chose was closed before anything was sent. */
#pragma once

#include "agent/http/transfer.h"

/* The transfer must be configured. It may have ended, and been freed, when this returns. */
void attempt_start(struct transfer *transfer);

/* For any result but CURLE_OK. If it returns true, it has started another attempt. */
bool attempt_start_next(struct transfer *transfer);

/* The attempt has begun to connect, or has connected. */
void attempt_note_connecting(struct transfer *transfer);
void attempt_note_connected(struct transfer *transfer);

/* Takes the transfer from libcurl. Its handle can still be read. */
void attempt_leave_pool(struct transfer *transfer);

/* The same, and frees what the attempt holds. */
void attempt_end(struct transfer *transfer);
