#include "coordinator/cli/results.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fields.h"
#include "common/memory.h"
#include "coordinator/report/snapshot.h"
#include "coordinator/report/summary.h"

const struct option_rule RESULT_FLAGS[] = {
    {"--json", "FILE", "also write the summary as JSON; - for standard output", NULL, false},
    {"--records", "FILE", "also write each request as JSON Lines", NULL, false},
    {"--html", "FILE", "also write the report as a page that works offline", NULL, false},
    {0},
};

/* In the order of the flags. */
static const enum output_format FORMATS[] = {OUTPUT_JSON, OUTPUT_JSON_LINES, OUTPUT_HTML};

static const char *path_of(const struct options *options, size_t output)
{
    return options_text(options, RESULT_FLAGS[output].flag);
}

static bool is_same_file(const char *left, const char *right)
{
    struct stat first;
    struct stat second;
    if (!left || !right)
        return false;
    return text_equals(left, right) ||
           (stat(left, &first) == 0 && stat(right, &second) == 0 && S_ISREG(first.st_mode) &&
            first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static bool check_writable(const char *path, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!path[0] || (exists && S_ISDIR(status.st_mode)))
        return FAIL(error, "cannot write '%s': expected a file's path", path);
    char *copy = memory_copy_text(path);
    bool writable = access(exists ? path : dirname(copy), W_OK) == 0 ||
                    FAIL(error, "cannot write %s: %s", path, strerror(errno));
    free(copy);
    return writable;
}

bool results_check_files(const struct options *options, const char *store_path, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(FORMATS); i++) {
        const char *path = path_of(options, i);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (is_same_file(path, path_of(options, earlier)))
                return FAIL(error, "%s and %s name the same file", RESULT_FLAGS[earlier].flag,
                            RESULT_FLAGS[i].flag);
        }
        if (is_same_file(path, store_path) || is_same_file(path, options_operand(options, 0)))
            return FAIL(error, "writing %s would destroy the store or the spec", path);
        if (path && !text_equals(path, "-") && !check_writable(path, error))
            return false;
    }
    return true;
}

/* Each output is tried, whatever became of the others. */
static bool write_outputs(const struct options *options, bool has_started,
                          struct snapshot *snapshot, struct error *error)
{
    bool prints_table = has_started;
    for (size_t i = 0; i < ARRAY_LENGTH(FORMATS); i++)
        prints_table &= !is_same_file(path_of(options, i), "-");
    bool written = !prints_table || snapshot_write(snapshot, stdout, OUTPUT_TABLE, error);
    fflush(stdout);
    for (size_t i = 0; i < ARRAY_LENGTH(FORMATS); i++) {
        if (path_of(options, i))
            written &= snapshot_write_file(snapshot, path_of(options, i), FORMATS[i], error);
    }
    return written;
}

static enum exit_status judge(const struct outcome *outcome, const struct snapshot *snapshot,
                              struct error *error)
{
    /* The reason in memory is there even when the store could not take it. */
    const char *reason = outcome->stop_reason.text[0] ? outcome->stop_reason.text
                                                      : field_text(snapshot->run, "reason");
    if (field_is(snapshot->run, "state", "complete"))
        return summary_meets_slos(snapshot->summary) ? EXIT_DONE : EXIT_SLO_MISSED;
    bool failed = field_is(snapshot->run, "state", "failed");
    error_set(error, "run %lld %s: %s", (long long)field_integer(snapshot->run, "id"),
              failed ? "failed" : "is incomplete, and `ttfleet report` shows what it has", reason);
    return failed ? EXIT_COULD_NOT_RUN : EXIT_INCOMPLETE;
}

enum exit_status results_publish(const struct options *options, const char *store_path,
                                 const struct outcome *outcome, struct error *error)
{
    *error = outcome->stop_reason;
    if (!outcome->run_key[0])
        return outcome->status;
    struct snapshot snapshot;
    enum exit_status status = EXIT_COULD_NOT_RUN;
    if (snapshot_open(&snapshot, store_path, outcome->run_key, error) &&
        snapshot_summary(&snapshot, error) &&
        write_outputs(options, outcome->has_started, &snapshot, error))
        status = judge(outcome, &snapshot, error);
    else if (!snapshot.run && outcome->stop_reason.text[0])
        *error = outcome->stop_reason;
    snapshot_close(&snapshot);
    return status;
}
