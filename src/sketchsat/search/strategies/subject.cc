#include "sketchsat/search/strategies/subject.h"

#include <utility>

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/verify.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat::strategies {

Term PartAt(const Term& whole, Path path) {
  const Term* part = &whole;
  for (const uint32_t i : path) {
    if (i >= (*part)->args.size()) return nullptr;
    part = &(*part)->args[i];
  }
  return *part;
}

Term WithPartAt(const Term& whole, Path path, Term part) {
  if (path.empty()) return part;
  std::vector<Term> args = whole->args;
  args[path[0]] = WithPartAt(args[path[0]], path.subspan(1), std::move(part));
  return WithArgs(whole, std::move(args));
}

Subject Indexed(Subject subject, LoopTable& table, bool fuses) {
  if (subject.form == Subject::Form::kIndexed) return subject;
  Term& body = subject.program.body;
  if (subject.form == Subject::Form::kRewritten && VerifyIndexForm(body).ok()) {
    Fresh fresh(body);
    body = Substitute(body, {}, fresh);
  } else {
    body = (fuses ? ToIndexForm : ToUnfusedIndexForm)(LabelLoops(body, table));
  }
  subject.form = Subject::Form::kIndexed;
  return subject;
}

Subject Named(Subject subject, LoopTable& table, const LoopNames::Given& given) {
  subject = Indexed(std::move(subject), table);
  subject.program.body = IdentifyLoops(subject.program.body, table);
  auto names = std::make_shared<LoopNames>(subject.names ? *subject.names : LoopNames());
  names->Update(subject.program.body, table, given);
  subject.names = std::move(names);
  return subject;
}

void Miss(const std::string& reason, const std::string& fix) {
  throw Failure(absl::NotFoundError(reason + "\n" + fix));
}

void Refuse(const std::string& reason, const std::string& fix) {
  throw Failure(absl::FailedPreconditionError(reason + "\n" + fix));
}

}  // namespace sketchsat::strategies
