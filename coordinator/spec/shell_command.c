#include "coordinator/spec/shell_command.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/label.h"

enum {
    EXIT_CHECK_PERIOD_MS = 10,
    COMMAND_NOT_FOUND = 127, /* the shell's exit status */
};

struct child {
    pid_t id; /* also of its process group */
    int output;
    LIST_ENTRY(child) siblings;
};

static pthread_mutex_t children_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, child) children;

static void kill_children(void)
{
    pthread_mutex_lock(&children_lock);
    const struct child *child = NULL;
    LIST_FOREACH (child, &children, siblings)
        kill(-child->id, SIGKILL);
    pthread_mutex_unlock(&children_lock);
}

static void kill_children_at_exit(void)
{
    atexit(kill_children);
}

/* Not with fork, which would stall the threads of an embedded agent. Gives an errno value. */
static int spawn_shell(const char *line, const char *folder, int output, pid_t *id)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (folder[0])
        posix_spawn_file_actions_addchdir_np(&actions, folder);

    posix_spawnattr_t attributes;
    sigset_t all_signals;
    sigfillset(&all_signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    char *const arguments[] = {"sh", "-c", (char *)line, NULL};
    int status = posix_spawn(id, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static bool start_child(struct child *child, const char *line, const char *folder,
                        struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, kill_children_at_exit);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "the command cannot be started: %s", g_strerror(errno));
    pthread_mutex_lock(&children_lock);
    int status = spawn_shell(line, folder, ends[1], &child->id);
    if (status == 0)
        LIST_INSERT_HEAD(&children, child, siblings);
    pthread_mutex_unlock(&children_lock);
    close(ends[1]);
    child->output = ends[0];
    if (status == 0)
        return true;
    close(ends[0]);
    return FAIL(error, "the command cannot be started: %s", g_strerror(status));
}

/* False if nothing came within that time. */
static bool read_output(struct child *child, int wait_ms, struct buffer *output)
{
    struct pollfd readable = {.fd = child->output, .events = POLLIN};
    if (poll(&readable, 1, wait_ms) <= 0)
        return false;
    char bytes[4096];
    ssize_t length = read(child->output, bytes, sizeof bytes);
    if (length > 0) {
        buffer_append(output, bytes, (size_t)length);
        return true;
    }
    close(child->output);
    child->output = -1; /* which poll ignores */
    return false;
}

/* It is not yet reaped, so that its id cannot become another process's. */
static bool has_exited(const struct child *child)
{
    siginfo_t state = {0};
    return waitid(P_PID, (id_t)child->id, &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           state.si_pid != 0;
}

/* Until it exits, and not until its output ends: a daemon that it starts may keep that open. */
static bool follow_child(struct child *child, int64_t timeout_ns, struct buffer *output,
                         struct error *error)
{
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ns;
    for (;;) {
        bool is_over = has_exited(child);
        bool has_read = read_output(child, is_over ? 0 : EXIT_CHECK_PERIOD_MS, output);
        if (output->length > MAX_COMMAND_OUTPUT_BYTES)
            return FAIL(error, "the command printed more than the limit of %d KiB",
                        MAX_COMMAND_OUTPUT_BYTES >> 10);
        if (is_over && !has_read)
            return true;
        if (clock_monotonic_ns() >= deadline_ns)
            return FAIL(error, "the command did not end within %s",
                        label_duration(timeout_ns).text);
    }
}

/* Gives its status, as waitpid does. */
static int reap_child(struct child *child)
{
    pthread_mutex_lock(&children_lock);
    LIST_REMOVE(child, siblings);
    pthread_mutex_unlock(&children_lock);
    if (child->output >= 0)
        close(child->output);
    int status = 0;
    while (waitpid(child->id, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static bool check_status(int status, struct error *error)
{
    if (WIFSIGNALED(status))
        return FAIL(error, "the command was ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) == COMMAND_NOT_FOUND)
        return FAIL(error, "the command was not found (exit status %d)", COMMAND_NOT_FOUND);
    if (WEXITSTATUS(status) != 0)
        return FAIL(error, "the command ended with exit status %d; run it yourself to see why",
                    WEXITSTATUS(status));
    return true;
}

bool shell_command_run(const char *line, const char *folder, int64_t timeout_ns,
                       struct buffer *output, struct error *error)
{
    struct child child = {0};
    if (!start_child(&child, line, folder, error))
        return false;
    bool has_ended = follow_child(&child, timeout_ns, output, error);
    if (!has_ended)
        kill(-child.id, SIGKILL);
    int status = reap_child(&child);
    return has_ended && check_status(status, error);
}
