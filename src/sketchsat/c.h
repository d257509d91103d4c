/* The optimizer for C, and for any language that can call C: link to sketchsat::c, which is
 * libsketchsat.so. docs/library.md is the guide.
 *
 * Texts end in a zero byte. Those that are passed in are copied, and those that are given out
 * belong to their handle. Nothing is printed, there is no global state, and the caller's stack may
 * be small. */
#ifndef SKETCHSAT_C_H
#define SKETCHSAT_C_H

#ifdef __cplusplus
extern "C" {
#endif

/* A program, and how to optimize it. */
typedef struct sketchsat_job sketchsat_job;
/* What came of that. It never changes, so any number of threads may read it at once. */
typedef struct sketchsat_result sketchsat_result;

/* The first four are the exit statuses of the command line. */
typedef enum sketchsat_status {
  SKETCHSAT_OK = 0,
  SKETCHSAT_NOT_REACHED = 1,
  SKETCHSAT_BAD_INPUT = 2,
  SKETCHSAT_NO_RESOURCES = 3,
  SKETCHSAT_CANCELLED = 4
} sketchsat_status;

/* Such as "0.1.0". */
const char* sketchsat_version(void);

/* `name` is what messages call the text. A function that makes a handle gives null only if memory
 * runs out. Every function takes a null handle, and a fault in setting up a job is reported by the
 * result, so only that needs checking. */
sketchsat_job* sketchsat_job_new(const char* name, const char* program);
void sketchsat_job_free(sketchsat_job* job);

/* The stages of the sketches run in the order in which they are added. */
void sketchsat_job_add_sketch(sketchsat_job* job, const char* name, const char* text);
void sketchsat_job_add_rules(sketchsat_job* job, const char* name, const char* text);

/* Sets what the flag of `sketchsat opt` with this name does:
 *
 *   "auto"                                   "true" or "false"
 *   "emit"                                   "c", "header", "sketch" and so on
 *   "target"                                 "c", "opencl" or "cuda"
 *   "entry", "name"                          a name
 *   "param", "size", "estimate"              "m=512,n=64"; these add to the earlier ones
 *   "strided", "in-place"                    "a,out"; so do these
 *   "machine"                                the name of one, or its JSON
 *   "cores", "threads", "node-limit", "memory-limit", "time-limit"      a number */
void sketchsat_job_set(sketchsat_job* job, const char* option, const char* value);

/* Stops the job's searches, now and from now on. Any thread may call it, or a signal handler. */
void sketchsat_job_cancel(sketchsat_job* job);

/* Searches, and generates the code. Several threads may run one job, while none changes it. */
sketchsat_result* sketchsat_job_run(const sketchsat_job* job);
void sketchsat_result_free(sketchsat_result* result);

sketchsat_status sketchsat_result_status(const sketchsat_result* result);
/* Each of these is empty, and not null, if there is none. */
const char* sketchsat_result_code(const sketchsat_result* result);
const char* sketchsat_result_error(const sketchsat_result* result);
const char* sketchsat_result_warnings(const sketchsat_result* result);
/* The JSON of --stats. A search that fails has it too. */
const char* sketchsat_result_statistics(const sketchsat_result* result);

#ifdef __cplusplus
}
#endif

#endif
