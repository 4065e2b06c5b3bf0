/* coordinator/run/job_keys.h: keeps a job's changing keys current, on its agents too. */
#pragma once

#include "coordinator/run/job.h"

/* Sets `job->keys`, which the job frees. */
void run_job_start_refreshing_keys(struct run_job *job);

/* Whether it waits, and its first keys have yet to be read. The second also sets the reason. */
bool run_job_needs_keys_to_start(const struct run_job *job);
bool run_job_awaits_keys(struct run_job *job);

/* A target's key is read again soon after the server has refused it. */
void run_job_count_refused_keys(struct run_job *job, const struct record_list *records);

/* Says in the log, and in the current run's events, why a key could not be renewed. */
void run_job_note_key_failure(struct run_job *job, const char *problem);
