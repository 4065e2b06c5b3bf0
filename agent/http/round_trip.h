/* agent/http/round_trip.h: a connection's round trip, as the kernel measured it. */
#pragma once

#include <stdint.h>

/* The lowest of late, which a slow or delayed acknowledgement does not inflate; -1 if unknown. */
int64_t round_trip_us(int socket);
