/* tests/simulation/world.h: the time, the machines and the faults of one seeded simulation.
 *
 * world.c stands in for common/clock.h, common/log.h and the timers of common/event_loop.h. Time
 * moves only in world_advance. Each process has an event loop of its own, which only names it. */
#pragma once

#include <glib.h>
#include <uv.h>

#include "common/random.h"
#include "tests/unit/support.h"

/* It runs one process at a time: the coordinator, or an agent. */
struct machine {
    uv_loop_t loop; /* first, so that a loop leads to its machine */
    const char *name;
    int64_t frozen_until_ns; /* its process gets no callback until then */
    bool has_crashed;        /* so its process, while it is freed, must have no more effect */
    int64_t renewed_ns;      /* when a coordinator last renewed its agent's lease */
    int heartbeats;          /* that it has sent */
    int links;               /* links that it has had */
    int wakeups;             /* by its timers */
};

struct world {
    uint64_t seed;
    struct random random;
    double fault_rate;
    int64_t now_ns;
    bool is_traced;
    bool has_old_coordinator; /* like that of 0.1.0, it asks for no heartbeat period */
};

extern struct world world;

#define REQUIRE(condition) require((condition), #condition)
void require(bool holds, const char *condition);

void world_begin(uint64_t seed, bool is_traced);

/* Prints what happens on a machine, if the simulation is traced. `fields` may be NULL. */
void trace(const struct machine *machine, const char *what, const json_t *fields);

/* Moves on by about half a second. */
void world_advance(void);

/* Moves on to when the next timer is due. */
void world_advance_to_next_timer(void);

/* Calls each timer and wake-up that is due. False if there was none. */
bool world_run_timers(void);

/* Whether a fault of that relative frequency happens now. */
bool has_fault(double scale);

/* A moment between now and that much later. */
int64_t random_moment_within(int64_t duration_ns);

struct machine *machine_of(uv_loop_t *loop);
bool machine_is_frozen(const struct machine *machine);
