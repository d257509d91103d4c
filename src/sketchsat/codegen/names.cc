#include "sketchsat/codegen/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/library_names.h"

namespace sketchsat {
namespace {

// Keywords of C and C++, lower-case macros, and what generated code refers to.
constexpr absl::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator"
    " or or_eq private protected public register reinterpret_cast requires restrict return short"
    " signed sizeof static static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void"
    " volatile while xor xor_eq errno i386 linux unix math_errhandling stdin stdout stderr complex"
    " imaginary noreturn aligned_alloc free fabs fabsf floor floorf sqrt sqrtf exp expf log logf"
    " sin sinf cos cosf tanh tanhf pow powf ceil_div floor_div floor_mod new_array finish_streams"
    " rint rintf erf erff prefetch_ahead keep_scalar wait_for_threads PARALLEL_WORK ";

// How the macros of the included headers, and of generated code, begin.
constexpr absl::string_view kMacroStarts[] = {
    "BIG_ENDIAN", "BYTE_ORDER", "CL_",          "EXIT_",  "FD_",           "FP_",
    "HUGE_VAL",   "INFINITY",   "INT",          "LANES",  "LITTLE_ENDIAN", "MATH_",
    "MAXFLOAT",   "MB_",        "M_",           "NAN",    "NFDBITS",       "NULL",
    "PDP_ENDIAN", "PTRDIFF_",   "RAND_MAX",     "SIG_",   "SIZE_",         "SNAN",
    "TILES",      "UINT",       "VECTOR_BYTES", "WCHAR_", "WCONTINUED",    "WEXIT",
    "WIF",        "WINT_",      "WNO",          "WSTOP",  "WTERMSIG",      "WUNTRACED",
    "omp_",       "pthread_"};

bool IsIdentifierCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Generated types and helpers are called like `f32v8`, `add_i32` and `exp_f32v8`.
bool EndsWithType(absl::string_view name) {
  const size_t start = name.rfind('_') + 1;
  absl::string_view last = name.substr(start);
  const size_t lanes = last.find('v');
  if (lanes == absl::string_view::npos && start == 0) return false;
  return Listed(" f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool ", last.substr(0, lanes));
}

bool HasReservedStart(absl::string_view name) {
  return std::ranges::any_of(kMacroStarts,
                             [&](auto start) { return absl::StartsWith(name, start); }) ||
         name.empty() || name[0] == '_' || absl::ascii_isdigit(name[0]);
}

bool IsReserved(absl::string_view name) {
  return Listed(kReserved, name) || EndsWithType(name) ||
         (name.size() > 4 && absl::EndsWith(name, "_t"));
}

}  // namespace

bool Listed(absl::string_view list, absl::string_view name) {
  return absl::StrContains(list, absl::StrCat(" ", name, " "));
}

absl::string_view WithoutNumber(absl::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

bool IsChangedName(absl::string_view name) { return absl::EndsWith(WithoutNumber(name), "_"); }

bool MayBeMacro(absl::string_view name) {
  return std::count_if(name.begin(), name.end(), absl::ascii_isupper) >= 3 &&
         std::none_of(name.begin(), name.end(), absl::ascii_islower);
}

bool CanExport(absl::string_view name) {
  return std::all_of(name.begin(), name.end(), IsIdentifierCharacter) && !HasReservedStart(name) &&
         !IsReserved(name) && !IsNameOfCLibrary(name);
}

std::string NameTable::Add(absl::string_view hint) {
  std::string stem(hint);
  std::ranges::replace_if(stem, std::not_fn(IsIdentifierCharacter), '_');
  if (HasReservedStart(stem)) stem = absl::StrCat("v", stem);
  const auto reserved = [&](absl::string_view name) {
    return IsReserved(name) || (reserved_ != nullptr && reserved_(name));
  };
  if (reserved(stem)) stem += '_';
  int number = ++uses_[stem];
  std::string name = stem;
  while (taken_.contains(name) || (name != stem && reserved(name))) {
    name = absl::StrCat(stem, absl::ascii_isdigit(stem.back()) ? "_" : "", number++);
  }
  taken_.insert(name);
  added_.emplace_back(name, std::move(stem));
  return name;
}

NameTable::Scope::~Scope() {
  for (; table_.added_.size() > count_; table_.added_.pop_back()) {
    const auto& [name, stem] = table_.added_.back();
    table_.taken_.erase(name);
    --table_.uses_[stem];
  }
}

}  // namespace sketchsat
