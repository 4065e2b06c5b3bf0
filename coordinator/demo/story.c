#include "coordinator/demo/story.h"

#include "common/memory.h"

#define STORY_BEGAN AGO(14, 0, 0)
#define SERVE_MOVED AGO(11, 7, 30)
#define BATCH_PAUSED AGO(6, 2, 30)
#define OUTAGE_BEGAN AGO(5, 9, 20)
#define OUTAGE_ENDED AGO(5, 5, 20)
#define BAD_DEPLOY AGO(4, 5, 40)
#define FIX_DEPLOYED AGO(2, 20, 40)
#define SOAK_BEGAN AGO(1, 3, 50)
#define ROUTE_WORSENED AGO(0, 5, 30)
#define RESCHEDULED AGO(0, 0, 15)

#define INTO_SOAK(minutes) (SOAK_BEGAN - AGO(0, 0, minutes))

static const struct story_incident INCIDENTS[] = {
    {SERVER_CHAT, {BAD_DEPLOY, FIX_DEPLOYED}, .base_ms = 400, .token_ms = 4, .stall_share = 0.02},
    {SERVER_PROVIDER_B, {OUTAGE_BEGAN, OUTAGE_ENDED}, .error_share = 1},
    {SERVER_PROVIDER_B, {ROUTE_WORSENED, NO_END}, .delays_ms[REGION_AP_SOUTH] = 750},
    {SERVER_H100, {INTO_SOAK(9), INTO_SOAK(14)}, .base_ms = 60, .token_ms = 9},
    {SERVER_H100, {INTO_SOAK(11), INTO_SOAK(14)}, .token_ms = 14, .stall_share = 0.1},
    {SERVER_H100, {INTO_SOAK(14), INTO_SOAK(15)}, .error_share = 1},
    {SERVER_H100, {INTO_SOAK(15), INTO_SOAK(17)}, .base_ms = 120},
};

static const struct story_period DOWNTIMES[] = {
    {SERVE_MOVED, AGO(11, 4, 30)},
    {AGO(0, 0, 4), AGO(0, 0, 1)},
};

#define REGIONS "regions: [sim-ap-south, sim-eu-west, sim-us-east]\n"
#define MODEL "model: ttfleet-sim"
#define CHAT_PROMPT "prompt: {tokens: {dist: lognormal, mean: 800, stddev: 400, max: 3000}}\n"
#define CHAT_TARGET "target: {name: chat, url: \"@chat\", " MODEL "}\n"
#define GPU_TARGET(name, gpu, price)                                                               \
    "target:\n"                                                                                    \
    "  name: " name "\n"                                                                           \
    "  url: \"@" gpu "\"\n"                                                                        \
    "  " MODEL "\n"                                                                                \
    "  price: {hour: " price ", gpus: 1, currency: USD}\n"
#define PROVIDER(name, prices)                                                                     \
    "  - name: " name "\n"                                                                         \
    "    url: \"@" name "\"\n"                                                                     \
    "    " MODEL "\n"                                                                              \
    "    connection: fresh\n"                                                                      \
    "    price: {" prices ", currency: USD}\n"

/* clang-format off */
static const struct story_schedule SCHEDULES[] = {
    {
        .spec = "name: chat-production\n"
                "labels: {env: production}\n"
                CHAT_TARGET
                REGIONS
                CHAT_PROMPT
                "output: {tokens: 48}\n"
                "load: {rate: 8, arrival: constant, requests: 72}\n"
                "slo: [\"ttft p95 < 800ms\", \"errors < 1%\"]\n"
                "alerts: {after: 2, clear_after: 2}\n"
                "shared: true\n",
        .earlier_slots = "{every: 1h}",
        .slots = "{every: 1m}",
    },
    {
        .spec = "name: long-documents\n"
                "labels: {env: staging}\n"
                GPU_TARGET("summarizer", "a100", "1.8")
                REGIONS
                "prompt: {tokens: {dist: uniform, min: 4000, max: 12000}}\n"
                "output: {tokens: 128}\n"
                "load: {rate: 3, arrival: constant, requests: 72}\n"
                "slo: [\"ttft p95 < 3s\"]\n",
        .earlier_slots = "{cron: \"5 */6 * * *\"}",
        .slots = "{cron: \"5 */6 * * *\"}",
        .paused_ago_s = BATCH_PAUSED,
    },
    {
        .spec = "name: providers\n"
                "targets:\n"
                PROVIDER("provider-a", "input: 0.9, output: 2.7")
                PROVIDER("provider-b", "input: 0.35, output: 1.1")
                REGIONS
                CHAT_PROMPT
                "output: {tokens: 48}\n"
                "load: {rate: 12, arrival: constant, requests: 60}\n"
                "slo: [\"ttft p50 < 1s\", \"errors < 5%\"]\n"
                "preflight: false\n",
        .earlier_slots = "{every: 1h}",
        .slots = "{every: 5m}",
    },
};

#define GPU_WORKLOAD \
    REGIONS \
    CHAT_PROMPT \
    "output: {tokens: 128}\n" \
    "slo: [\"ttft p95 < 800ms\", \"errors < 1%\"]\n"

#define GPU_TRIAL(gpu, price) \
    "name: capacity\n" \
    "labels: {gpu: " gpu "}\n" \
    GPU_TARGET("candidate", gpu, price) \
    GPU_WORKLOAD \
    "load: {duration: 1m}\n"

#define RELEASE_CHECK(build) \
    "name: release-check\n" \
    "labels: {env: production, build: \"" build "\"}\n" \
    CHAT_TARGET \
    REGIONS \
    CHAT_PROMPT \
    "output: {tokens: 48}\n" \
    "load: {rate: 8, duration: 1m}\n" \
    "slo: [\"ttft p95 < 800ms\", \"errors < 1%\"]\n"

static const struct story_run RUNS[] = {
    {AGO(5, 1, 40), RELEASE_CHECK("1.4"), NULL},
    {AGO(3, 1, 40), RELEASE_CHECK("1.5") "capture: slowest\n", NULL},
    {AGO(2, 20, 30), RELEASE_CHECK("1.5.1"), NULL},
    {AGO(2, 2, 45), GPU_TRIAL("a100", "1.8"), "rate=4,6,8,10"},
    {AGO(2, 2, 30), GPU_TRIAL("h100", "3.2"), "rate=4,8,16,22"},
    {
        SOAK_BEGAN,
        "name: soak\n"
        "labels: {gpu: h100}\n"
        GPU_TARGET("candidate", "h100", "3.2")
        GPU_WORKLOAD
        "load: {rate: 5, duration: 22m}\n"
        "capture: slowest\n",
        NULL,
    },
};

static const char LIVE_SPEC[] =
    "name: ramp\n"
    "labels: {gpu: h100}\n"
    GPU_TARGET("candidate", "h100", "3.2")
    GPU_WORKLOAD
    "load:\n"
    "  stages:\n"
    "    - {rate: 4, duration: 30s}\n"
    "    - {rate: 8, duration: 30s}\n"
    "    - {rate: 12, duration: 30s}\n";
/* clang-format on */

static const struct story_note NOTES[] = {
    {SERVE_MOVED, "Moved serve to another machine"},
    {OUTAGE_BEGAN, "provider-b reports an outage"},
    {BAD_DEPLOY, "Deployed chat 1.5"},
    {FIX_DEPLOYED, "Deployed chat 1.5.1, which fixes the slow prefill"},
    {RESCHEDULED, "Made the schedules run more often"},
};

const struct story STORY = {
    .began_ago_s = STORY_BEGAN,
    .regions =
        {
            [REGION_AP_SOUTH] = {"sim-ap-south", "Asia/Kolkata", .distance_ms = 210},
            [REGION_EU_WEST] = {"sim-eu-west", "Europe/Dublin", .distance_ms = 85},
            [REGION_US_EAST] = {"sim-us-east", "America/New_York", .distance_ms = 12},
        },
    .servers =
        {
            [SERVER_CHAT] = {"chat", 64, .base_ms = 70, .prefill_per_1k_ms = 70, .token_ms = 12,
                             .slowdown = 0.01, .peak_ms = 170},
            [SERVER_PROVIDER_A] = {"provider-a", 64, .base_ms = 110, .prefill_per_1k_ms = 50,
                                   .token_ms = 9, .peak_ms = 90},
            [SERVER_PROVIDER_B] = {"provider-b", 64, .base_ms = 190, .prefill_per_1k_ms = 110,
                                   .token_ms = 18, .peak_ms = 300},
            [SERVER_A100] = {"a100", 24, .base_ms = 60, .prefill_per_1k_ms = 130, .token_ms = 14,
                             .slowdown = 0.015},
            [SERVER_H100] = {"h100", 28, .base_ms = 40, .prefill_per_1k_ms = 60, .token_ms = 8,
                             .slowdown = 0.01},
        },
    .incidents = INCIDENTS,
    .incident_count = ARRAY_LENGTH(INCIDENTS),
    .schedules = SCHEDULES,
    .schedule_count = ARRAY_LENGTH(SCHEDULES),
    .runs = RUNS,
    .run_count = ARRAY_LENGTH(RUNS),
    .notes = NOTES,
    .note_count = ARRAY_LENGTH(NOTES),
    .downtimes = DOWNTIMES,
    .downtime_count = ARRAY_LENGTH(DOWNTIMES),
    .rescheduled_ago_s = RESCHEDULED,
    .departure =
        {
            .region = REGION_EU_WEST,
            .name = "sim-eu-west-old",
            .reason = "the connection was closed",
            .absence = {AGO(1, 14, 20), AGO(1, 11, 20)},
        },
    .live_spec = LIVE_SPEC,
};
