#include "agent/load/loop_thread.h"

#include <stdlib.h>
#include <string.h>

#include "agent/load/inbox.h"
#include "agent/load/loop_sampler.h"
#include "common/memory.h"
#include "common/system.h"

static const int64_t PUBLISHING_PERIOD_NS = SECOND_NS;

struct loop_thread {
    const struct assignment *assignment;
    pthread_t id;
    struct wakeup *wakeup;
    struct inbox orders;
    struct inbox starts;

    /* The thread sets these, then posts `ready`. */
    uv_sem_t ready;
    bool has_failed;
    struct error failure;

    pthread_mutex_t report_lock;
    struct loop_report report;

    /* The rest belongs to the thread while it runs. */
    uv_loop_t loop;
    uv_idle_t backlog; /* active while starts are waiting */
    struct loop_sampler sampler;
    int64_t published_ns;
    struct llm_client clients[MAX_TARGETS];
    size_t client_count;
    int64_t streams;
    bool is_cancelled;
};

static void on_backlog(uv_idle_t *backlog);

static void run_tasks(struct loop_thread *thread)
{
    /* Looked at first, so that the orders which were posted before that start are run before it. */
    bool has_start = !inbox_is_empty(&thread->starts);
    inbox_run_all(&thread->orders);
    if (!has_start)
        return;
    inbox_run_first(&thread->starts);
    if (inbox_is_empty(&thread->starts))
        uv_idle_stop(&thread->backlog);
    else
        uv_idle_start(&thread->backlog, on_backlog);
}

static void on_backlog(uv_idle_t *backlog)
{
    run_tasks(backlog->data);
}

/* It runs between reads too, so a lone start need not wait for the remaining reads. */
static void run_tasks_unless_behind(void *argument)
{
    struct loop_thread *thread = argument;
    if (!uv_is_active((uv_handle_t *)&thread->backlog))
        run_tasks(thread);
}

static void publish_report(struct loop_thread *thread)
{
    struct loop_report report = loop_monitor_report(&thread->sampler.monitor);
    for (size_t i = 0; i < thread->client_count; i++)
        timing_errors_merge(&report.timing_errors, &thread->clients[i].timing_errors);
    pthread_mutex_lock(&thread->report_lock);
    loop_report_fini(&thread->report);
    thread->report = report;
    pthread_mutex_unlock(&thread->report_lock);
    thread->published_ns = clock_monotonic_ns();
}

static void on_sample(void *argument)
{
    struct loop_thread *thread = argument;
    if (clock_monotonic_ns() >= thread->published_ns + PUBLISHING_PERIOD_NS)
        publish_report(thread);
}

static bool make_clients(struct loop_thread *thread)
{
    const struct assignment *assignment = thread->assignment;
    struct between_reads_hook between_reads = {run_tasks_unless_behind, thread};
    while (thread->client_count < assignment->plan.target_count) {
        size_t index = thread->client_count++;
        if (!llm_client_init(&thread->clients[index], &thread->loop,
                             &assignment->plan.targets[index], assignment->region, between_reads,
                             &thread->failure))
            return false;
    }
    return true;
}

static void *run_thread(void *argument)
{
    struct loop_thread *thread = argument;
    thread_set_low_latency();
    thread->has_failed = !make_clients(thread);
    uv_sem_post(&thread->ready);
    uv_run(&thread->loop, UV_RUN_DEFAULT);
    if (thread->sampler.has_begun) {
        loop_sampler_sample(&thread->sampler);
        publish_report(thread);
    }
    for (size_t i = 0; i < thread->client_count; i++)
        llm_client_fini(&thread->clients[i]);
    return NULL;
}

static bool start_thread(struct loop_thread *thread, struct error *error)
{
    int status = pthread_create(&thread->id, NULL, run_thread, thread);
    return status == 0 || FAIL(error, "cannot start a thread: %s", strerror(status));
}

struct loop_thread *loop_thread_new(const struct assignment *assignment, struct error *error)
{
    struct loop_thread *thread = memory_new(1, sizeof *thread);
    int status = uv_loop_init(&thread->loop);
    if (status != 0) {
        error_set(error, "cannot make an event loop: %s", uv_strerror(status));
        free(thread);
        return NULL;
    }
    thread->assignment = assignment;
    thread->report.loops = 1;
    thread->wakeup = wakeup_new(&thread->loop, run_tasks_unless_behind, thread);
    inbox_init(&thread->orders, thread->wakeup);
    inbox_init(&thread->starts, thread->wakeup);
    uv_sem_init(&thread->ready, 0);
    pthread_mutex_init(&thread->report_lock, NULL);
    uv_idle_init(&thread->loop, &thread->backlog);
    thread->backlog.data = thread;
    if (loop_sampler_init(&thread->sampler, &thread->loop, on_sample, thread, error) &&
        start_thread(thread, error))
        return thread;
    loop_thread_free(thread);
    return NULL;
}

bool loop_thread_wait_until_ready(struct loop_thread *thread, struct error *error)
{
    uv_sem_wait(&thread->ready);
    return !thread->has_failed || FAIL(error, "%s", thread->failure.text);
}

void loop_thread_post(struct loop_thread *thread, loop_handler *handler, void *argument)
{
    inbox_post(&thread->orders, handler, argument);
}

void loop_thread_post_start(struct loop_thread *thread, loop_handler *handler, void *argument)
{
    inbox_post(&thread->starts, handler, argument);
}

static void begin_monitoring(void *argument)
{
    struct loop_thread *thread = argument;
    loop_sampler_begin(&thread->sampler);
}

void loop_thread_begin_monitoring(struct loop_thread *thread)
{
    loop_thread_post(thread, begin_monitoring, thread);
}

static void cancel_requests(void *argument)
{
    struct loop_thread *thread = argument;
    thread->is_cancelled = true;
    for (size_t i = 0; i < thread->client_count; i++)
        llm_client_cancel_all(&thread->clients[i]);
}

void loop_thread_cancel(struct loop_thread *thread)
{
    loop_thread_post(thread, cancel_requests, thread);
}

void loop_thread_add_to_report(struct loop_thread *thread, struct loop_report *report)
{
    pthread_mutex_lock(&thread->report_lock);
    loop_report_merge(report, &thread->report);
    pthread_mutex_unlock(&thread->report_lock);
}

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

void loop_thread_stop(struct loop_thread *thread)
{
    loop_thread_post(thread, stop_loop, &thread->loop);
}

void loop_thread_join(struct loop_thread *thread)
{
    pthread_join(thread->id, NULL);
}

void loop_thread_free(struct loop_thread *thread)
{
    loop_sampler_fini(&thread->sampler);
    uv_close((uv_handle_t *)&thread->backlog, NULL);
    wakeup_free(thread->wakeup);
    loop_finish(&thread->loop);
    inbox_fini(&thread->orders);
    inbox_fini(&thread->starts);
    uv_sem_destroy(&thread->ready);
    pthread_mutex_destroy(&thread->report_lock);
    loop_report_fini(&thread->report);
    free(thread);
}

struct llm_client *loop_thread_client(struct loop_thread *thread, size_t target)
{
    return &thread->clients[target];
}

bool loop_thread_is_cancelled(const struct loop_thread *thread)
{
    return thread->is_cancelled;
}

void loop_thread_add_streams(struct loop_thread *thread, int64_t change)
{
    thread->streams += change;
    loop_sampler_set_streams(&thread->sampler, thread->streams);
}
