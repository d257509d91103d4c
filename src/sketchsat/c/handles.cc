// The functions of c.h. No exception leaves them.
#include <memory>
#include <new>
#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/api/large_stack.h"
#include "sketchsat/api/within_limits.h"
#include "sketchsat/c.h"
#include "sketchsat/c/job.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/optimization.h"

struct sketchsat_job : sketchsat::c::Job {
  absl::Status fault{};  // the first in setting it up
  bool out_of_memory = false;
  sketchsat::egraph::CancellationToken token{};
};

struct sketchsat_result {
  sketchsat_status status = SKETCHSAT_OK;
  std::string code;
  std::string error;
  std::string warnings;
  std::string statistics;
};

namespace sketchsat::c {
namespace {

// Calls `change` with the two texts as strings, and keeps its fault for the result.
template <typename Change>
void Edit(sketchsat_job* job, const char* first, const char* second, const Change& change) {
  if (job == nullptr) return;
  try {
    job->fault.Update(first == nullptr || second == nullptr
                          ? absl::InvalidArgumentError("a text is null")
                          : change(first, second));
  } catch (const std::bad_alloc&) {
    job->out_of_memory = true;
  }
}

absl::Status RunJob(const sketchsat_job& job, sketchsat_result& result) {
  SKETCHSAT_RETURN_IF_ERROR(job.fault);
  Options options = job.options;
  options.limits.cancellation = &job.token;
  options.estimates.insert(job.emit.sizes.begin(), job.emit.sizes.end());
  absl::StatusOr<Program> program;
  SKETCHSAT_RETURN_IF_ERROR(LoadWithinLimits(
      options.limits, [&] { return (program = Parse(job.program, job.entry)).status(); }));
  SKETCHSAT_ASSIGN_OR_RETURN(const Optimization optimization,
                             Optimization::Search(*program, job.sketches, options));
  const absl::StatusOr<std::string> code = optimization.Emit(job.format, job.emit);
  const Report report = optimization.report().WithCode(code);
  result.statistics = report.StatisticsJson();
  SKETCHSAT_ASSIGN_OR_RETURN(result.code, code);
  for (const std::string& note : report.Notes())
    absl::StrAppend(&result.warnings, "note: ", note, "\n");
  for (const std::string& warning : report.Warnings())
    absl::StrAppend(&result.warnings, warning, "\n");
  return absl::OkStatus();
}

sketchsat_status StatusOf(const absl::Status& status) {
  if (status.ok()) return SKETCHSAT_OK;
  if (absl::IsInvalidArgument(status)) return SKETCHSAT_BAD_INPUT;
  if (absl::IsCancelled(status)) return SKETCHSAT_CANCELLED;
  const bool lacks = absl::IsResourceExhausted(status) || absl::IsUnavailable(status);
  return lacks ? SKETCHSAT_NO_RESOURCES : SKETCHSAT_NOT_REACHED;
}

}  // namespace
}  // namespace sketchsat::c

using sketchsat::c::Edit;

const char* sketchsat_version() { return SKETCHSAT_VERSION; }

sketchsat_job* sketchsat_job_new(const char* name, const char* program) {
  auto* job = new (std::nothrow) sketchsat_job();
  Edit(job, name, program, [&](const char* first, const char* second) {
    job->program = {first, second};
    return absl::OkStatus();
  });
  return job;
}

void sketchsat_job_free(sketchsat_job* job) { delete job; }

void sketchsat_job_add_sketch(sketchsat_job* job, const char* name, const char* text) {
  Edit(job, name, text, [&](const char* first, const char* second) {
    job->sketches.push_back({first, second});
    return absl::OkStatus();
  });
}

void sketchsat_job_add_rules(sketchsat_job* job, const char* name, const char* text) {
  Edit(job, name, text, [&](const char* first, const char* second) {
    job->options.rules.push_back({first, second});
    return absl::OkStatus();
  });
}

void sketchsat_job_set(sketchsat_job* job, const char* option, const char* value) {
  Edit(job, option, value,
       [&](const char* first, const char* second) { return job->Set(first, second); });
}

void sketchsat_job_cancel(sketchsat_job* job) {
  if (job != nullptr) job->token.Cancel();
}

sketchsat_result* sketchsat_job_run(const sketchsat_job* job) {
  if (job == nullptr || job->out_of_memory) return nullptr;
  try {
    auto result = std::make_unique<sketchsat_result>();
    const absl::Status status =
        sketchsat::OnLargeStack([&] { return sketchsat::c::RunJob(*job, *result); });
    result->status = sketchsat::c::StatusOf(status);
    result->error = std::string(status.message());
    return result.release();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void sketchsat_result_free(sketchsat_result* result) { delete result; }

sketchsat_status sketchsat_result_status(const sketchsat_result* result) {
  return result != nullptr ? result->status : SKETCHSAT_NO_RESOURCES;
}

const char* sketchsat_result_code(const sketchsat_result* result) {
  return result != nullptr ? result->code.c_str() : "";
}

const char* sketchsat_result_error(const sketchsat_result* result) {
  return result != nullptr ? result->error.c_str() : "out of memory";
}

const char* sketchsat_result_warnings(const sketchsat_result* result) {
  return result != nullptr ? result->warnings.c_str() : "";
}

const char* sketchsat_result_statistics(const sketchsat_result* result) {
  return result != nullptr ? result->statistics.c_str() : "";
}
