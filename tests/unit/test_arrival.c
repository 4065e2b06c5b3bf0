/* The time of a read, against a model of a socket that loses packets and is read late. */
#include "agent/http/arrival.h"
#include "common/random.h"
#include "tests/unit/support.h"

enum {
    PACKETS = 2000,
    PACKET_BYTES = 200, /* all alike, so that counts of bytes agree by chance where they can */
    PACKET_GAP_NS = 10000,
    RETRANSMISSION_NS = 45000
};

struct model {
    struct random random;
    int64_t now_ns;
    int64_t arrived_ns[PACKETS];
    int64_t readable_ns[PACKETS];
    size_t packets_read;
    struct arrival_state state;
    size_t stamped;
    size_t shortcuts;
};

static void model_init(struct model *model, uint64_t seed, double loss)
{
    *model = (struct model){.random = random_for(seed, RANDOM_OTHER, 0), .now_ns = 1};
    int64_t sent_ns = 1;
    int64_t readable_ns = 0;
    for (size_t i = 0; i < PACKETS; i++) {
        sent_ns += 1 + (int64_t)(PACKET_GAP_NS * random_gamma(&model->random, 2));
        model->arrived_ns[i] =
            sent_ns + (random_unit(&model->random) < loss ? RETRANSMISSION_NS : 0);
        readable_ns = greatest(readable_ns, model->arrived_ns[i]);
        model->readable_ns[i] = readable_ns;
    }
}

static void pass_time(struct model *model, int64_t most_ns)
{
    model->now_ns += 1 + (int64_t)random_below(&model->random, (uint64_t)most_ns);
}

static size_t count_readable(const struct model *model)
{
    size_t count = model->packets_read;
    while (count < PACKETS && model->readable_ns[count] <= model->now_ns)
        count++;
    return count;
}

static struct receive_counts read_counts(const struct model *model)
{
    struct receive_counts counts = {.at_ns = model->now_ns,
                                    .bytes = count_readable(model) * PACKET_BYTES};
    for (size_t i = 0; i < PACKETS; i++) {
        bool has_arrived = model->arrived_ns[i] <= model->now_ns;
        counts.packets += has_arrived;
        counts.out_of_order += has_arrived && model->arrived_ns[i] < model->readable_ns[i];
    }
    return counts;
}

static void peek(struct model *model, int64_t empty_at_ns, int64_t last_poll_ns, int64_t delay_ns)
{
    bool has_shortcut = arrival_knows_bytes_read(&model->state, empty_at_ns);
    struct receive_counts before = read_counts(model);
    pass_time(model, delay_ns);
    size_t readable = count_readable(model);
    struct socket_peek found = {(readable - model->packets_read) * PACKET_BYTES,
                                model->arrived_ns[readable - 1]};
    arrival_note_peek(&model->state, has_shortcut ? NULL : &before, found,
                      (struct ready_time){last_poll_ns, last_poll_ns});
    model->shortcuts += has_shortcut;
}

/* libcurl may leave packets unread, as it does TLS records. */
static void read_and_check(struct model *model, int64_t delay_ns)
{
    pass_time(model, delay_ns);
    size_t end =
        random_unit(&model->random) < 0.3 ? model->packets_read + 1 : count_readable(model);
    pass_time(model, delay_ns);
    struct receive_counts after = read_counts(model);
    arrival_note_read(&model->state, &after);
    if (!model->state.has_bound)
        arrival_set_bound(&model->state, 0);
    struct read_time time = model->state.time;
    for (; model->packets_read < end; model->packets_read++) {
        int64_t error_ns = time.at_ns - model->readable_ns[model->packets_read];
        assert_true(error_ns >= 0);
        assert_true(error_ns <= (time.is_stamped ? 0 : time.bound_ns));
        model->stamped += time.is_stamped;
    }
}

/* Each step of the reader takes up to `delay_ns`. */
static void read_all(struct model *model, int64_t delay_ns)
{
    int64_t last_poll_ns = 0;
    while (model->packets_read < PACKETS) {
        pass_time(model, delay_ns);
        int64_t poll_ns = model->now_ns;
        if (count_readable(model) > model->packets_read) {
            peek(model, last_poll_ns, last_poll_ns, delay_ns);
            read_and_check(model, delay_ns);
        }
        last_poll_ns = poll_ns;
    }
}

static struct model model;

TEST(no_read_is_timed_early_or_later_than_its_bound)
{
    static const int64_t delays_ns[] = {300, 3000, 10000, 40000};
    for (uint64_t seed = 0; seed < 12; seed++) {
        model_init(&model, seed, 0.1 * (double)(seed % 3));
        read_all(&model, delays_ns[seed % ARRAY_LENGTH(delays_ns)]);
    }
}

TEST(a_prompt_reader_keeps_its_stamps_after_a_loss_and_spares_a_system_call)
{
    model_init(&model, 1, 0.01);
    read_all(&model, 100);
    assert_in_range(model.stamped, PACKETS * 90 / 100, PACKETS * 99 / 100);
    assert_true(model.shortcuts > PACKETS * 90 / 100);
}

TEST(a_kernel_that_does_not_count_disorder_gives_no_stamps)
{
    struct arrival_state arrival = {0};
    struct receive_counts counts = {900, PACKET_BYTES, 1, OUT_OF_ORDER_UNKNOWN, -1};
    arrival_note_peek(&arrival, &counts, (struct socket_peek){PACKET_BYTES, 500},
                      (struct ready_time){100, 400});
    arrival_note_read(&arrival, &counts);
    arrival_set_bound(&arrival, 50);
    assert_false(arrival.time.is_stamped);
    assert_int_equal(arrival.time.at_ns, 900);
    assert_int_equal(arrival.time.bound_ns, 550);
}

TEST(a_packet_that_was_merged_with_a_later_close_is_not_taken_as_exact)
{
    struct arrival_state arrival = {.counts = {50, PACKET_BYTES, 1, 0, -1}};
    struct receive_counts counts = {900, 2 * PACKET_BYTES + 1, 2, 0, -1};
    arrival_note_peek(&arrival, &counts, (struct socket_peek){PACKET_BYTES, 800},
                      (struct ready_time){100, 100});
    arrival_note_read(&arrival, &counts);
    arrival_set_bound(&arrival, 0);
    assert_false(arrival.time.is_stamped);
    assert_int_equal(arrival.time.at_ns, 800);
    assert_int_equal(arrival.time.bound_ns, 700);
}

/* It works for 2 ms between two sleeps, and gives how long before the second wake bytes can have
 * been ready. */
static double likely_wait_ms(int64_t first_sleep_ms, int64_t second_sleep_ms, bool first_has_timer)
{
    struct wake_clock clock = {0};
    int64_t now_ns = SECOND_NS;
    wake_clock_begin_poll(&clock, now_ns, first_has_timer);
    now_ns += first_sleep_ms * MILLISECOND_NS;
    wake_clock_note_awake(&clock, now_ns);
    now_ns += 2 * MILLISECOND_NS;
    wake_clock_note_awake(&clock, now_ns);
    wake_clock_begin_poll(&clock, now_ns, true);
    now_ns += second_sleep_ms * MILLISECOND_NS;
    wake_clock_note_awake(&clock, now_ns);
    struct ready_time ready = wake_clock_ready_time(&clock);
    assert_int_equal(ready.surely_ns, SECOND_NS);
    return (double)(now_ns - ready.likely_ns) / MILLISECOND_NS;
}

TEST(a_sleep_counts_only_if_it_outlasted_its_timer)
{
    assert_near(likely_wait_ms(30, 40, true), 2.1, 1e-9);
    assert_near(likely_wait_ms(900, 40, false), 2.1, 1e-9);
    assert_near(likely_wait_ms(30, 900, true), 902.1, 1e-9);
    assert_near(likely_wait_ms(900, 0, true), 902, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_read_is_timed_early_or_later_than_its_bound),
        cmocka_unit_test(a_prompt_reader_keeps_its_stamps_after_a_loss_and_spares_a_system_call),
        cmocka_unit_test(a_kernel_that_does_not_count_disorder_gives_no_stamps),
        cmocka_unit_test(a_packet_that_was_merged_with_a_later_close_is_not_taken_as_exact),
        cmocka_unit_test(a_sleep_counts_only_if_it_outlasted_its_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
