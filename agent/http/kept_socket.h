/* agent/http/kept_socket.h: the connection that libcurl keeps after a transfer, and whether the
 * server keeps it too. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

#include "common/clock.h"

/* A server that closes a connection after each answer has done so by then. */
#define KEEP_ALIVE_TEST_NS (40 * MILLISECOND_NS)

/* For a transfer that has just finished; -1 if its connection was not kept. */
int kept_socket(CURL *easy);

/* The same, as a descriptor that the caller closes. */
int kept_socket_duplicate(CURL *easy);

bool kept_socket_was_closed(int socket);
