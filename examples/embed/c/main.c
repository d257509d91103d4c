/* Optimizes a program through the C API, first to a sketch that it cannot have. */
#include <sketchsat/c.h>
#include <stdio.h>

static sketchsat_status print_code(const char *program, const char *sketch) {
  sketchsat_job *job = sketchsat_job_new("scale.rise", program);
  sketchsat_job_add_sketch(job, "scale.sketch", sketch);
  sketchsat_job_set(job, "estimate", "n=4096");
  sketchsat_result *result = sketchsat_job_run(job);

  const sketchsat_status status = sketchsat_result_status(result);
  if (status == SKETCHSAT_OK) {
    printf("%s%s", sketchsat_result_code(result), sketchsat_result_statistics(result));
    fputs(sketchsat_result_warnings(result), stderr);
  } else {
    fprintf(stderr, "%s\n", sketchsat_result_error(result));
  }
  sketchsat_result_free(result);
  sketchsat_job_free(job);
  return status;
}

int main(void) {
  const char *program = "def scale[n](a: f32, xs: [n]f32) = xs |> map(\\x -> a * x)";
  if (print_code(program, "map n: map n: ?") != SKETCHSAT_NOT_REACHED) return 1;
  return (int)print_code(program, "map n/16: mapVec 16: ?");
}
