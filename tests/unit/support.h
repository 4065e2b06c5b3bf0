/* tests/unit/support.h: cmocka, and records, specs and fleets for tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/record.h"
#include "coordinator/run/partition.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(got, want, tolerance) check_near(#got, (got), (want), (tolerance))
void check_near(const char *what, double got, double want, double tolerance);
void assert_contains(const char *text, const char *part);

/* A successful request in which every number is known, and no two are equal. Call record_fini. */
struct record fully_measured_record(void);

/* Reads it as the file "spec.yaml". Call spec_fini whether or not it succeeds. */
bool compile_text(struct spec *spec, const char *text, struct error *error);

/* The spec, which is formatted as by printf, must be refused with a message that has the cause. */
void assert_spec_refused(const char *cause, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

enum {
    MAX_TEST_AGENTS = 8
};

struct test_fleet {
    struct spec spec;
    struct plan plan;
    struct candidate agents[MAX_TEST_AGENTS];
    size_t count;
};

/* `text` needs no target. Each letter of `regions` is one agent in the region of that name. */
void test_fleet_init(struct test_fleet *fleet, const char *text, const char *regions);
void test_fleet_fini(struct test_fleet *fleet);
