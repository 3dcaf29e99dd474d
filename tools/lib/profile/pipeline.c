// SPDX-License-Identifier: GPL-2.0
#include "profile/pipeline.h"

#include <pthread.h>

#include "base/pool.h"
#include "perfdata/reader.h"

/* Chunks in flight. More than one a thread lets a thread go on before its text is due. */
#define JOBS_PER_THREAD 4
#define PREFETCH_BYTES 1024
#define SURVEY_DENSITY 128

struct job {
	struct chunk chunk;
	struct outbuf text;
	u64 ticket;
	int status;
	struct error error;
	struct job *next_idle;
};

struct run {
	const struct pipeline *pipeline;
	struct job *jobs;
	size_t nr_jobs;

	pthread_mutex_t cutting; /* guards the timeline, and these two */
	u64 tickets;
	bool exhausted;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t job_freed;
	struct job *idle; /* a stack, so that warm buffers are used again */
	struct job **finished; /* by ticket, modulo nr_jobs */
	u64 next_ticket;
	bool emitting;
	int status;
	struct error *error;
};

static struct job *take_idle_job(struct run *run)
{
	struct job *job;

	pthread_mutex_lock(&run->lock);
	while (!run->idle && !run->status)
		pthread_cond_wait(&run->job_freed, &run->lock);
	job = run->status ? NULL : run->idle;
	if (job)
		run->idle = job->next_idle;
	pthread_mutex_unlock(&run->lock);
	return job;
}

/* Returns false once there is nothing left to cut. */
static bool cut_chunk(struct run *run, struct job *job)
{
	const struct pipeline *pipeline = run->pipeline;
	bool more;

	pthread_mutex_lock(&run->cutting);
	more = !run->exhausted;
	if (more) {
		timeline_release(&job->chunk);
		job->status = timeline_next(pipeline->timeline, &pipeline->records, &job->chunk,
					    &job->error);
		job->ticket = run->tickets++;
		run->exhausted = job->status || !job->chunk.steps.count;
		if (pipeline->progress)
			pipeline->progress(pipeline->progress_context,
					   timeline_progress(pipeline->timeline),
					   pipeline->recording->total_bytes);
	}
	pthread_mutex_unlock(&run->cutting);
	return more;
}

/* Records of different CPUs take turns, which defeats the hardware's prefetcher. */
static void prefetch_record(const struct record *record)
{
	const u8 *end = record->bytes + min(record->header->size, PREFETCH_BYTES);

	for (const u8 *at = record->bytes + CACHE_LINE; at < end; at += 4 * CACHE_LINE) {
		prefetch_once(at);
		prefetch_once(at + CACHE_LINE);
		prefetch_once(at + 2 * CACHE_LINE);
		prefetch_once(at + 3 * CACHE_LINE);
	}
}

/* Returns how many steps on the survey should look again. */
static u64 survey(const struct pipeline *pipeline, const struct visit *visit)
{
	u64 stride = survey_stride(visit->sequence, SURVEY_DENSITY),
	    past = visit->sequence % stride;

	if (!past && pipeline->survey && visit->record->header->type == PERF_RECORD_SAMPLE)
		pipeline->survey(pipeline->survey_context, visit, stride);
	return stride - past;
}

static void visit_chunk(const struct pipeline *pipeline, struct job *job, unsigned int worker)
{
	struct visit visit = { .worker = worker, .out = &job->text, .error = &job->error };
	const struct step *steps = job->chunk.steps.items;
	size_t count = job->chunk.steps.count, next_surveyed = 0;

	for (size_t i = 0; i < count; i++) {
		const struct step *step = &steps[i];
		int err = 0;

		if (i + 2 < count && !pipeline->skips_stacks)
			prefetch_record(&steps[i + 2].record);
		visit.sequence = job->chunk.first_sequence + i;
		visit.record = &step->record;
		visit.task = step->task;
		if (step->record.event)
			err = sample_parse(&visit.sample, &step->record, &job->error);
		if (unlikely(err))
			recording_locate_error(pipeline->recording, &step->record, &job->error);
		if (step->counter) {
			visit.sample.event = step->counter;
			visit.sample.period = step->increase;
		}
		if (unlikely(i == next_surveyed) && !err)
			next_surveyed += survey(pipeline, &visit);
		err = err ?: pipeline->visit(pipeline->context, &visit);
		if (unlikely(err < 0)) {
			job->status = err;
			return;
		}
		if (pipeline->visit_alike && step->record.event && step->record.event->is_flat)
			i += pipeline->visit_alike(pipeline->context, &visit, step + 1,
						   min(count, next_surveyed) - i - 1);
	}
}

/* Whichever thread finds the oldest chunk finished emits it, and any that follow. */
static void finish_job(struct run *run, struct job *job)
{
	const struct pipeline *pipeline = run->pipeline;

	pthread_mutex_lock(&run->lock);
	run->finished[job->ticket % run->nr_jobs] = job;
	while (!run->emitting && !run->status &&
	       (job = run->finished[run->next_ticket % run->nr_jobs])) {
		run->finished[run->next_ticket++ % run->nr_jobs] = NULL;
		if (pipeline->emit && job->text.length) {
			run->emitting = true;
			pthread_mutex_unlock(&run->lock);
			job->status = pipeline->emit(pipeline->context, &job->text, &job->error) ?:
					      job->status;
			pthread_mutex_lock(&run->lock);
			run->emitting = false;
		}
		job->text.length = 0;
		run->status = job->status;
		if (job->status)
			*run->error = job->error;
		job->next_idle = run->idle;
		run->idle = job;
		pthread_cond_broadcast(&run->job_freed);
	}
	pthread_mutex_unlock(&run->lock);
}

static bool run_one_job(struct run *run, unsigned int worker)
{
	const struct pipeline *pipeline = run->pipeline;
	struct page_chores chores;
	struct job *job;

	/* Unpacking comes first, since all else waits for it. */
	if (pipeline->threads > 1)
		unpacker_help(pipeline->recording->reader->unpacker, pipeline->threads);
	job = take_idle_job(run);
	if (!job || !cut_chunk(run, job))
		return false;
	chores = job->chunk.chores;
	visit_chunk(pipeline, job, worker);
	finish_job(run, job);
	/* Only now, or the chunks after this one would wait to be emitted. */
	page_chores_do(&chores);
	return true;
}

static void work(void *run, unsigned int worker)
{
	while (run_one_job(run, worker))
		;
}

int pipeline_run(const struct pipeline *pipeline, struct error *error)
{
	struct run run = {
		.pipeline = pipeline,
		.nr_jobs = (size_t)pipeline->threads * JOBS_PER_THREAD,
		.cutting = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.job_freed = PTHREAD_COND_INITIALIZER,
		.error = error,
	};

	run.jobs = xcalloc(run.nr_jobs, sizeof(*run.jobs));
	run.finished = xcalloc(run.nr_jobs, sizeof(*run.finished));
	for (size_t i = 0; i < run.nr_jobs; i++) {
		run.jobs[i].next_idle = run.idle;
		run.idle = &run.jobs[i];
	}
	pool_run(pipeline->threads, work, &run);
	for (size_t i = 0; i < run.nr_jobs; i++) {
		timeline_release(&run.jobs[i].chunk);
		vec_free(&run.jobs[i].chunk.steps);
		outbuf_deinit(&run.jobs[i].text);
	}
	free(run.jobs);
	free(run.finished);
	return run.status;
}
