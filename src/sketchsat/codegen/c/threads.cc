#include "sketchsat/codegen/c/threads.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/c/workload.h"

namespace sketchsat::ir {
namespace {

constexpr absl::string_view kThreads = R"(#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif)";

constexpr absl::string_view kParallelWork = R"(#ifndef PARALLEL_WORK
// Fewer operations than this are done sooner than threads can be started and waited for.
#define PARALLEL_WORK 20000
#endif)";

constexpr absl::string_view kWaitForThreads =
    R"(// A barrier calls the system even if there is only one thread.
static inline void wait_for_threads(bool threaded) {
  if (threaded) {
    #pragma omp barrier
  }
})";

bool IsParallel(const Stmt& stmt) { return stmt.is_loop(LoopKind::kPar); }

// What the threads do with a statement that is in no parallel loop.
enum class Task : uint8_t {
  kDivide,   // a parallel loop: each takes some of the steps
  kEnter,    // a loop or a branch around one: all go through it together
  kRepeat,   // it writes nothing that they share: each does all of it
  kLeave,    // it writes only what they share: they leave it to the first
  kDeclare,  // it declares what they share, which is done before they start
  kRefuse,   // they cannot run through it
};

// The threads that run through a loop. Each has its own copy of the buffers that the loop declares
// on the stack, unless a parallel loop inside fills them. They share all others.
class Team {
 public:
  Team(const Stmt& loop, const Heap& heap) {
    ForEachAccess(loop.body, [&](const Access& access) {
      if (access.writes) changing_.insert(access.buffer.get());
    });
    ForEachStmt(loop.body, [&](const Stmt& stmt) {
      if (stmt.is(Stmt::Kind::kDeclare) && !heap.allocation_of.contains(stmt.buffer)) {
        own_.insert(stmt.buffer.get());
      } else if (IsParallel(stmt)) {
        // Parents come first, so what it declares itself is not among them yet.
        ForEachAccess(stmt.body, [&](const Access& access) {
          if (access.writes) own_.erase(access.buffer.get());
        });
      }
    });
  }

  Task TaskOf(const Stmt& stmt) const {
    if (IsParallel(stmt)) return Task::kDivide;
    if (stmt.is(Stmt::Kind::kDeclare)) return IsOwn(stmt.buffer) ? Task::kRepeat : Task::kDeclare;
    if (AnyStmt({&stmt, 1}, IsParallel)) {
      // A thread that is late could see another value of the condition.
      bool agreed = !stmt.is(Stmt::Kind::kPick);
      ForEachOwnAccess(stmt, [&](const Access& access) { agreed &= !MayChange(access.buffer); });
      return agreed ? Task::kEnter : Task::kRefuse;
    }
    absl::flat_hash_set<const Buffer*> inner;
    bool writes_own = false;
    bool writes_shared = false;
    ForEachStmt({&stmt, 1}, [&](const Stmt& part) {
      if (part.is(Stmt::Kind::kDeclare)) inner.insert(part.buffer.get());
      if (!part.writes()) return;
      writes_shared |= !IsOwn(part.buffer);
      writes_own |= IsOwn(part.buffer) && !inner.contains(part.buffer.get());
    });
    if (!writes_shared) return Task::kRepeat;
    return writes_own ? Task::kRefuse : Task::kLeave;
  }

  // The statements below `stmt` that have this task.
  std::vector<const Stmt*> Find(const Stmt& stmt, Task task) const {
    std::vector<const Stmt*> found;
    AddFound(stmt, task, found);
    return found;
  }

  // Whether another thread may write it.
  bool MayChange(const BufferRef& buffer) const {
    return (changing_.contains(buffer.get()) && !IsOwn(buffer)) ||
           changing_.contains(buffer->alias);
  }

 private:
  bool IsOwn(const BufferRef& buffer) const { return own_.contains(buffer.get()); }

  void AddFound(const Stmt& stmt, Task wanted, std::vector<const Stmt*>& found) const {
    const Task task = TaskOf(stmt);
    if (task == wanted) found.push_back(&stmt);
    if (task != Task::kEnter) return;
    for (const Stmt& inner : stmt.body) AddFound(inner, wanted, found);
    for (const Stmt& inner : stmt.otherwise) AddFound(inner, wanted, found);
  }

  absl::flat_hash_set<const Buffer*> changing_;
  absl::flat_hash_set<const Buffer*> own_;
};

// The clauses of `omp for` for a parallel loop, and for those that it holds just as they are.
std::string ForClauses(const Stmt& loop) {
  std::vector<VarId> indices = {loop.loop.var};
  const Block* body = &loop.body;
  for (; body->size() == 1 && IsParallel(body->front()); body = &body->front().body) {
    const Loop& next = body->front().loop;
    if (std::ranges::any_of(indices, [&](VarId var) { return next.end.Mentions(var); })) break;
    indices.push_back(next.var);
  }
  const Sharing sharing = SharingOf(*body, indices);
  return absl::StrCat(indices.size() > 1 ? absl::StrCat(" collapse(", indices.size(), ")") : "",
                      " schedule(",
                      sharing == Sharing::kBlocks   ? "static"
                      : sharing == Sharing::kCyclic ? "static, 1"
                                                    : "dynamic",
                      ")");
}

class Region {
 public:
  using Publish = absl::FunctionRef<void(std::span<const Stmt>)>;

  Region(const Stmt& loop, const Heap& heap, Printer& printer, Publish publish)
      : loop_(loop), team_(loop, heap), printer_(printer), publish_(publish) {}

  void PrintAlone() {
    const std::string head = "#pragma omp parallel";
    const std::string test = absl::StrCat(" if (", IsEnoughWork(" + \\\n      "), ")");
    if (printer_.Capture([&] { publish_(loop_.body); }).empty()) {
      printer_.Line(absl::StrCat(head, " for", ForClauses(loop_), test));
      printer_.Print({&loop_, 1});
    } else {
      printer_.Line(head + test);
      printer_.Braces("", [&] {
        Divide(loop_);
        publish_(loop_.body);
      });
    }
  }

  void PrintAround() {
    UseThreads(printer_.helpers());
    for (const Stmt* shared : team_.Find(loop_, Task::kDeclare)) printer_.Print({shared, 1});
    threaded_ = printer_.AddName("threaded");
    printer_.Line(absl::StrCat("const bool ", threaded_, " = omp_get_max_threads() > 1 && ",
                               IsEnoughWork(" + "), ";"));
    printer_.Line(absl::StrCat("#pragma omp parallel if (", threaded_, ")"));
    Enter(loop_);
  }

 private:
  // A sum of doubles, which cannot overflow, compared with the least that is worth threads.
  std::string IsEnoughWork(absl::string_view plus) {
    constexpr double kPlenty = 1e15;
    std::vector<std::string> terms;
    for (const Work& work : ParallelWork(loop_)) {
      terms.push_back(absl::StrFormat("%.1f", std::min(std::ceil(work.operations), kPlenty)));
      for (const Size& trips : work.trips)
        absl::StrAppend(&terms.back(), " * ", printer_.Index(trips).In(Code::kPrefix));
    }
    return absl::StrCat(terms.empty() ? "0" : absl::StrJoin(terms, plus),
                        " >= ", printer_.helpers().Use("PARALLEL_WORK", kParallelWork));
  }

  void Divide(const Stmt& loop) {
    printer_.Line(absl::StrCat("#pragma omp for", ForClauses(loop), " nowait"));
    printer_.Print({&loop, 1});
  }

  void Enter(const Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kIf)) {
      printer_.Braces(absl::StrCat("if (", printer_.Value(stmt.value).text, ")"),
                      [&] { PrintBlock(stmt.body); });
      if (!stmt.otherwise.empty()) printer_.Braces("else", [&] { PrintBlock(stmt.otherwise); });
      return;
    }
    const Printer::Scope scope(printer_);
    printer_.Braces(printer_.LoopHead(stmt.loop), [&] { PrintBlock(stmt.body); });
  }

  void PrintBlock(std::span<const Stmt> block) {
    while (!block.empty()) {
      const Task task = team_.TaskOf(block[0]);
      size_t length = 1;
      if (task == Task::kRepeat || task == Task::kLeave) {
        while (length < block.size() && team_.TaskOf(block[length]) == task) ++length;
      }
      PrintRun(block.first(length), task);
      block = block.subspan(length);
    }
  }

  // The threads wait after each run that writes what they share, or reads what others will write.
  void PrintRun(std::span<const Stmt> run, Task task) {
    bool waits = task == Task::kDivide || task == Task::kLeave;
    if (task == Task::kEnter) {
      Enter(run[0]);
    } else if (task == Task::kDivide) {
      Divide(run[0]);
    } else if (task == Task::kLeave) {
      printer_.Braces("if (omp_get_thread_num() == 0)", [&] { printer_.Print(run); });
    } else if (task == Task::kRepeat) {
      printer_.Print(run);
      ForEachAccess(run, [&](const Access& access) { waits |= team_.MayChange(access.buffer); });
    }
    if (!waits) return;
    publish_(run);
    const std::string wait = printer_.helpers().Use("wait_for_threads", kWaitForThreads);
    printer_.Line(Call(wait, {threaded_}).text + ";");
  }

  const Stmt& loop_;
  Team team_;
  Printer& printer_;
  Publish publish_;
  std::string threaded_;
};

}  // namespace

void UseThreads(Helpers& helpers) { helpers.Use("omp.h", kThreads); }

bool StartsThreads(const Stmt& loop, const Heap& heap) {
  return IsParallel(loop) ||
         (AnyStmt(loop.body, IsParallel) && Team(loop, heap).Find(loop, Task::kRefuse).empty());
}

void PrintThreaded(const Stmt& loop, const Heap& heap, Printer& printer,
                   absl::FunctionRef<void(std::span<const Stmt>)> publish) {
  Region region(loop, heap, printer, publish);
  if (IsParallel(loop)) {
    region.PrintAlone();
  } else {
    region.PrintAround();
  }
}

}  // namespace sketchsat::ir
