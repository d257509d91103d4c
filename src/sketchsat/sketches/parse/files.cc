#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/sketches/parse.h"
#include "sketchsat/sketches/parse/names.h"
#include "sketchsat/sketches/strategy.h"

namespace sketchsat {
namespace {

using Meaning = SketchNames::Meaning;

std::string Stem(const std::string& path) {
  const std::string file = path.substr(path.rfind('/') + 1);
  return file.substr(0, file.rfind('.'));
}

void NeedPositive(const Size& size, const SizeValues& params, const Span& place) {
  if (size.constant() || !IsTileSize(size) || ValueOf(size, params).value_or(0) >= 1) return;
  Fail(place, "with these values of the params, " + size.ToString() + " is no positive number");
}

class ScheduleReader {
 public:
  ScheduleReader(const Program& program, std::span<const ExternRef> externs)
      : program_(program), names_(program, externs) {}

  void Add(const Source& source) {
    absl::StatusOr<syntax::SketchFile> parsed = syntax::ParseSketchFile(source);
    if (!parsed.ok()) throw Failure(parsed.status());
    const syntax::SketchFile& file = files_->emplace_back(*std::move(parsed));
    std::set<std::string_view> declared;
    const auto declare = [&](const syntax::Name& name, Meaning meaning) {
      if (!declared.insert(name.text).second)
        Fail(name.place, Quoted(name.text) + " is declared twice", "rename one of them");
      names_.Declare(name.text, meaning);
    };
    for (const syntax::Param& param : file.params) {
      declare(param.name, {Meaning::Kind::kParam});
      AddParam(param);
    }
    for (const syntax::NamedSketch& named : file.sketches)
      declare(named.name, {Meaning::Kind::kSketch, &named});
    std::set<std::string_view> strategies;
    for (const syntax::NamedSketch& named : file.strategies) {
      if (!strategies.insert(named.name.text).second)
        Fail(named.name.place, Quoted(named.name.text) + " is declared twice",
             "rename one of them");
      strategies_[named.name.text] = &named;
    }
    // The stages of a file share what they can name.
    std::shared_ptr<const Strategy::Scope> scope;
    for (const syntax::Stage& stage : file.stages) {
      AddStage(stage, source.name);
      if (!stage.strategy) continue;
      if (!scope)
        scope = std::make_shared<Strategy::Scope>(Strategy::Scope{files_, strategies_, names_});
      schedule_.stages.back().strategy =
          std::make_shared<Strategy>(Strategy{&*stage.strategy, scope});
    }
    if (file.stages.empty() && declared.empty() && strategies.empty()) NoSketchIn(source);
  }

  Schedule Finish(std::span<const Source> sources, const SizeValues& overrides) {
    if (schedule_.stages.empty() && !sources.empty()) NoSketchIn(sources.back());
    for (const auto& [name, value] : overrides) Override(name, value);
    const SizeValues params = schedule_.ParamValues();
    for (const Stage& stage : schedule_.stages) {
      CheckTripCounts(stage.sketch, params);
      for (const RuleUse& use : stage.rules) {
        for (const Size& size : use.sizes) NeedPositive(size, params, use.place);
      }
    }
    return std::move(schedule_);
  }

 private:
  [[noreturn]] static void NoSketchIn(const Source& source) {
    Fail({std::make_shared<const Source>(Source{source.name, ""})}, "this file holds no sketch",
         "write the loops that you want, such as: map n/8: mapVec 8: ?");
  }

  void AddParam(const syntax::Param& param) {
    const auto& [name, place] = param.name;
    if (std::ranges::count(program_.sizes, name) > 0) {
      Fail(place, Quoted(name) + " would be ambiguous: it is a size of the entry",
           "give the param another name");
    }
    const auto too_large = [](int64_t value) { return value > limits::kParamValue; };
    if (too_large(param.value) || std::ranges::any_of(param.choices, too_large)) {
      FailLimit(place, limits::kParamValue, "for the value of a param");
    }
    auto earlier = std::ranges::find(schedule_.params, name, &Param::name);
    if (earlier == schedule_.params.end())
      earlier = schedule_.params.insert(earlier, {name, param.value, {}});
    if (earlier->value != param.value) {
      Fail(place,
           "an earlier file gives " + Quoted(name) + " the value " + std::to_string(earlier->value),
           "a param has one value in all stages: drop this line, or rename it");
    }
    if (param.choices.size() > limits::kParameters)
      FailLimit(place, limits::kParameters, "choices for a param");
    for (const int64_t choice : param.choices) {
      if (std::ranges::count(earlier->choices, choice) == 0) earlier->choices.push_back(choice);
    }
    if (schedule_.params.size() > limits::kParameters)
      FailLimit(place, limits::kParameters, "params");
  }

  void AddStage(const syntax::Stage& written, const std::string& path) {
    const bool is_bare = written.name.text.empty();
    Stage& stage = schedule_.stages.emplace_back();
    stage.name = is_bare ? Stem(path) : written.name.text;
    stage.place = is_bare ? written.sketch.place : written.name.place;
    for (const auto& [name, sizes] : written.rules) {
      stage.rules.push_back({name.text, {}, name.place});
      for (const syntax::Expr& size : sizes)
        stage.rules.back().sizes.push_back(ReadRuleSize(size, names_));
    }
    stage.max_size = written.max_size;
    stage.max_rank = written.max_rank;
    stage.cost = written.cost ? written.cost->text : "default";
    if (written.cost && stage.cost != "default" && stage.cost != "size") {
      Fail(written.cost->place, "unknown cost " + Quoted(stage.cost),
           "the costs are 'default' and 'size'");
    }
    stage.sketch = ReadSketch(written.sketch, names_);
  }

  void Override(const std::string& name, int64_t value) {
    std::vector<std::string_view> names;
    for (Param& param : schedule_.params) {
      names.push_back(param.name);
      if (param.name != name) continue;
      if (value < 1 || value > limits::kParamValue) {
        Fail({}, "the param " + Quoted(name) + " must be from 1 to " +
                     std::to_string(limits::kParamValue));
      }
      param.value = value;
      return;
    }
    const std::string fix = DidYouMean(name, names);
    Fail({}, "no sketch has a param called " + Quoted(name),
         fix.empty() ? "declare it in the sketch: param " + name + " = 32" : fix);
  }

  const Program& program_;
  SketchNames names_;
  std::shared_ptr<Strategy::Files> files_ = std::make_shared<Strategy::Files>();
  Strategy::Named strategies_;
  Schedule schedule_;
};

}  // namespace

bool CheckTripCounts(const Sketch& sketch, const SizeValues& params) {
  bool always = true;
  ForEachPart(*sketch, [&](const SketchNode& loop) {
    if (loop.kind != SketchNode::Kind::kLoop) return;
    const auto check = [&](const Size& size) {
      NeedPositive(size, params, loop.place);
      always &= size.constant() || !IsTileSize(size) || Facts().ProvesLessEqual(1, size);
    };
    for (const std::optional<Size>& size : {loop.divisor, loop.dividend, loop.sizes[0]}) {
      if (!size) continue;
      AnyAtom(*size, [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::kCeil) check(atom.operands[1]);
        return false;
      });
      check(*size);
    }
  });
  return always;
}

absl::StatusOr<Schedule> ParseSchedule(std::span<const Source> files, const Program& program,
                                       const SizeValues& overrides,
                                       std::span<const ExternRef> externs) {
  return Catching([&] {
    ScheduleReader reader(program, externs);
    for (const Source& file : files) reader.Add(file);
    return reader.Finish(files, overrides);
  });
}

}  // namespace sketchsat
