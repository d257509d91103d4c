#include "sketchsat/codegen/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace sketchsat {
namespace {

// Each list has a space before and after every word.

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
    " prefetch_ahead ";

// The mathematical functions of the C library, each also with the suffixes of other precisions.
constexpr absl::string_view kMathematics =
    " acos acosh asin asinh atan atan2 atanh cabs cacos cacosh carg casin casinh catan catanh cbrt"
    " ccos ccosh ceil cexp cimag clog clog10 conj copysign cos cosh cpow cproj creal csin csinh"
    " csqrt ctan ctanh drem erf erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod"
    " frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2"
    " logb lrint lround modf nan nearbyint nextafter nexttoward pow pow10 remainder remquo rint"
    " round roundeven scalb scalbln scalbn signbit significand sin sincos sinh sqrt tan tanh tgamma"
    " trunc y0 y1 yn ";

// Its other names that the headers declare, that compilers know, or that every program relies on.
constexpr absl::string_view kLibrary =
    " a64l abort abs alloca arc4random at_quick_exit atexit atof atoi atol atoll bcmp bcopy be16toh"
    " be32toh be64toh brk bsearch bzero calloc clearenv clock close dcgettext dgettext div drand48"
    " ecvt erand48 execl execle execlp execv execve execvp exit fclose fcvt feclearexcept fegetenv"
    " fegetround feraiseexcept fesetenv fesetround fetestexcept fflush ffs ffsl ffsll fopen fork"
    " fpclassify fprintf fputc fputs fread fscanf fwrite gcvt getenv getloadavg getsubopt gettext"
    " htobe16 htobe32 htobe64 htole16 htole32 htole64 imaxabs index initstate isalnum isalpha"
    " isascii isblank iscntrl isdigit isfinite isgraph isgreater isgreaterequal isless islessequal"
    " islessgreater islower isnormal isprint ispunct isspace isunordered isupper isxdigit jrand48"
    " l64a labs lcong48 ldiv le16toh le32toh le64toh llabs lldiv longjmp lrand48 main malloc mblen"
    " mbstowcs mbtowc memchr memcmp memcpy memmove mempcpy memset mkdtemp mkstemp mkstemps mktemp"
    " mmap mrand48 munmap nrand48 offsetof on_exit open posix_memalign printf pselect putc putchar"
    " putenv puts qecvt qfcvt qgcvt qsort quick_exit raise rand rand_r random read realloc"
    " reallocarray realpath remove rename rindex rpmatch sbrk scanf seed48 select setenv setjmp"
    " setstate signal signgam snprintf sprintf srand srand48 srandom sscanf std stpcpy stpncpy"
    " strcasecmp strcat strchr strcmp strcpy strcspn strdup strfmon strftime strlen strncasecmp"
    " strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr strtod strtof strtok"
    " strtol strtold strtoll strtoq strtoul strtoull strtouq syscall sysconf system time toascii"
    " tolower toupper u_char u_int u_long u_short uint ulong unsetenv ushort va_arg va_copy va_end"
    " va_start valloc vfork vfprintf vprintf vsnprintf vsprintf wcstombs wctomb write ";

// How the macros of the included headers, and of generated code, begin.
constexpr absl::string_view kMacroStarts[] = {
    "BIG_ENDIAN", "BYTE_ORDER",   "CL_",      "EXIT_",      "FD_",           "FP_",
    "HUGE_VAL",   "INFINITY",     "INT",      "LANES",      "LITTLE_ENDIAN", "MATH_",
    "MAXFLOAT",   "MB_",          "M_",       "NAN",        "NFDBITS",       "NULL",
    "PDP_ENDIAN", "PTRDIFF_",     "RAND_MAX", "SIG_",       "SIZE_",         "TILES",
    "UINT",       "VECTOR_BYTES", "WCHAR_",   "WCONTINUED", "WEXIT",         "WIF",
    "WINT_",      "WNO",          "WSTOP",    "WTERMSIG",   "WUNTRACED",     "omp_",
    "pthread_"};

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

bool CanExport(absl::string_view name) {
  if (!std::all_of(name.begin(), name.end(), IsIdentifierCharacter) || HasReservedStart(name))
    return false;
  for (const absl::string_view suffix : {"", "f", "l", "f32", "f64", "f128", "_r", "f_r", "l_r"}) {
    if (absl::EndsWith(name, suffix) &&
        Listed(kMathematics, name.substr(0, name.size() - suffix.size()))) {
      return false;
    }
  }
  return !IsReserved(name) && !Listed(kLibrary, name) && name != "fd_set" && name != "fd_mask";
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
