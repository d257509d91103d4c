#include "sketchsat/interpret/interpreter.h"

#include <algorithm>
#include <deque>
#include <new>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/interpret/value.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace interpret {
namespace {

struct Binding;
using Env = std::shared_ptr<const Binding>;

struct Binding {
  VarId var;
  Value value;
  Env outer;
};

Env Bind(Env env, VarId var, Value value) {
  return std::make_shared<const Binding>(Binding{var, Cached(std::move(value)), std::move(env)});
}

const Value& Lookup(const Env& env, VarId var) {
  for (const Binding* binding = env.get(); binding != nullptr; binding = binding->outer.get()) {
    if (binding->var == var) return binding->value;
  }
  Fail({}, absl::StrCat("the term is not closed: nothing binds v", var));
}

Value Integer(int64_t value) { return {{.integer = value}}; }

// An integer of any type as an i64, to compare with lengths. A u64 may be too large for that.
int64_t PositionOf(const Value& value, const Type& type) {
  const int64_t position = value.number.integer;
  return position < 0 && !IsSigned(type.scalar()) ? INT64_MAX : position;
}

int64_t Clamped(int64_t position, int64_t length, const Node& node) {
  if (length < 1) Fail(node.place, "there is no element to choose in an empty array");
  return std::clamp<int64_t>(position, 0, length - 1);
}

Tensors ZerosOrFail(const Type& type) {
  absl::StatusOr<Tensors> zeros = Zeros(type, {});
  if (!zeros.ok()) throw Failure(zeros.status());
  return *std::move(zeros);
}

// Whether the tensor is a value of the leaf, whose lengths are constants.
bool Fits(const Leaf& leaf, const Tensor& tensor) {
  uint64_t count = 1;
  for (const int64_t length : tensor.shape) count *= length;
  return leaf.scalar == tensor.scalar &&
         leaf.shape == std::vector<Size>(tensor.shape.begin(), tensor.shape.end()) &&
         std::cmp_equal(count, tensor.count());
}

// The view `node` of cheap arrays, as if its axis were 0. `type` is the result's.
Value ViewOf(const Node& node, const Type& type, const Value& first, const Value& xs) {
  const int64_t size = node.sizes.empty() ? 0 : node.sizes.front().constant_part();
  const int64_t step = node.sizes.empty() ? 0 : node.sizes.back().constant_part();
  const auto column = [](const Value& rows, int64_t j) {
    return View(rows.length(), [rows, j](int64_t i) { return rows[i][j]; });
  };
  if (node.op == Op::kUnzip) return Pair(column(xs, 0), column(xs, 1));
  const int64_t length = Length(type);
  switch (node.op) {
    case Op::kZip:
      return View(length, [=](int64_t i) { return Pair(first[i], xs[i]); });
    case Op::kConcat:
      return View(length, [=, before = first.length()](int64_t i) {
        return i < before ? first[i] : xs[i - before];
      });
    case Op::kJoin: {
      const int64_t row = length == 0 ? 1 : length / xs.length();
      return View(length, [=](int64_t i) { return xs[i / row][i % row]; });
    }
    case Op::kTranspose:
      return View(length, [=](int64_t j) { return column(xs, j); });
    case Op::kSplit:
    case Op::kSlide:
      return View(length, [=](int64_t i) {
        return View(size, [xs, start = i * step](int64_t j) { return xs[start + j]; });
      });
    case Op::kReverse:
      return View(length, [=](int64_t i) { return xs[length - 1 - i]; });
    case Op::kTake:
      return View(length, [=](int64_t i) { return xs[i]; });
    case Op::kDrop:
      return View(length, [=](int64_t i) { return xs[i + size]; });
    case Op::kPadClamp:
      return View(length,
                  [=](int64_t i) { return xs[std::clamp(i - size, int64_t{0}, xs.length() - 1)]; });
    default:
      return View(length, [=](int64_t i) {
        return i < size || i - size >= xs.length() ? first : xs[i - size];
      });
  }
}

// The view `node`, below `axis` dimensions.
Value ViewBelow(const Node& node, const Type& type, int axis, const Value& first, const Value& xs) {
  if (axis == 0) return ViewOf(node, type, first, xs);
  return View(xs.length(), [=, &node, &type](int64_t i) {
    return ViewBelow(node, type.element(), axis - 1, node.args.size() == 2 ? first[i] : first,
                     xs[i]);
  });
}

// Whether the sizes of the view `node` fit its array.
bool SizesFit(const Node& node) {
  if (node.sizes.empty()) return true;
  const int64_t length = Length(node.args.back()->type.Below(node.axis));
  const int64_t size = node.sizes.front().constant_part();
  const int64_t step = node.sizes.back().constant_part();
  if (size < 0 || step < 0) return false;
  switch (node.op) {
    case Op::kSplit:
      return size > 0 ? length % size == 0 : length == 0;
    case Op::kSlide:
      return step > 0 && (length - size) % step == 0 && length - size + step >= 0;
    case Op::kPadClamp:
      return length > 0 || size + step == 0;
    case Op::kPadCst:
      return true;
    default:
      return size <= length;
  }
}

// The result of the kGenerate or kTiles `node`, of this type, whose steps gave `steps`.
Value Assemble(const Node& node, const Type& type, int axis, const Value& steps, int64_t limit) {
  const int64_t step = node.step().constant_part();
  return Lazy(Length(type), steps.is_cheap(), [=, &node, &element = type.element()](int64_t i) {
    if (axis > 0) {
      const Value parts = View(steps.length(), [steps, i](int64_t j) { return steps[j][i]; });
      return Assemble(node, element, axis - 1, parts, limit);
    }
    if (node.op == Op::kTiles)
      return i < limit && step > 0 ? steps[i / step][i % step] : Zero(element);
    return i < steps.length() ? steps[i] : Zero(element);
  });
}

// Evaluates a term whose sizes mention nothing but loop indices.
class Interpreter {
 public:
  Interpreter(const Term& term, const Arguments& arguments) : arguments_(arguments) {
    term_ = MapSizes(term, [&](const Size& size) { return Specialized(size); });
    Walk(term_, [&](const Term& part) {
      Prepare(*part);
      return true;
    });
  }

  const Type& type() const { return term_->type; }
  Value Run() { return Evaluate(*term_, nullptr); }

 private:
  Size Specialized(const Size& size) const {
    const Size result = size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
      if (leaf.kind == Atom::Kind::kIndex) return std::nullopt;
      const auto value = arguments_.sizes.find(leaf.name);
      if (value != arguments_.sizes.end()) return value->second;
      Fail({}, "the size " + Size::Of(leaf).ToString() + " has no value");
    });
    if (result.overflowed()) Fail({}, "the size " + size.ToString() + " does not fit in 64 bits");
    return result;
  }

  void Prepare(const Node& node) {
    if (node.type.is_array() && Length(node.type) < 0)
      Fail(node.place, "this array has a negative length");
    if (IsView(node.op) && node.op != Op::kAt && !SizesFit(node)) {
      Fail(node.place, "the sizes of this view do not fit " + node.args.back()->type.ToString());
    }
    if ((node.op != Op::kInput && node.op != Op::kHole) || node.type.is_function()) return;
    const auto given = arguments_.data.find(node.name);
    if (given == arguments_.data.end() ||
        !std::ranges::equal(Leaves(node.type), given->second, Fits)) {
      Fail({}, Quoted(node.name) + " needs an argument of the type " + node.type.ToString());
    }
    inputs_[&node] = Load(node.type, given->second.data());
  }

  static int64_t SizeIn(const Size& size, const Env& env, const Node& node) {
    const std::optional<int64_t> value =
        size.Evaluate([&](const Atom& index) { return Lookup(env, index.id).number.integer; });
    if (!value) Fail(node.place, "this index does not fit in 64 bits");
    return *value;
  }

  Value Evaluate(const Node& node, const Env& env) {
    const auto arg = [&](size_t i) { return Evaluate(*node.args[i], env); };
    switch (node.op) {
      case Op::kVar:
        return Lookup(env, node.var);
      case Op::kLet:
        return Evaluate(*node.body(), Bind(env, node.bound(), arg(0)));
      case Op::kLiteral:
        return {{node.real, node.integer}};
      case Op::kSize:
        return Integer(SizeIn(node.sizes[0], env, node));
      case Op::kFst:
      case Op::kSnd:
        return arg(0)[node.op == Op::kFst ? 0 : 1];
      case Op::kIf:
        return arg(arg(0).number.integer != 0 ? 1 : 2);
      case Op::kStore:
      case Op::kCall:
        return arg(0);
      case Op::kAt:
        return At(node, arg(0), env);
      default:
        return IsArithmetic(node.op) ? Value{Arithmetic(node, env)} : Build(node, env);
    }
  }

  static int64_t IndexInto(const Value& array, const Node& node, const Env& env) {
    const int64_t i = SizeIn(node.sizes[0], env, node);
    if (i < 0 || i >= array.length()) {
      Fail(node.place, absl::StrCat("the index ", i, " is outside an array of ", array.length()));
    }
    return i;
  }

  static Value At(const Node& node, const Value& array, const Env& env) {
    return array[IndexInto(array, node, env)];
  }

  Number Arithmetic(const Node& node, const Env& env) {
    const Scalar type = node.args[0]->type.scalar();
    const Number a = Evaluate(*node.args[0], env).number;
    if (node.op == Op::kCast) return Convert(type, node.type.scalar(), a);
    if (node.args.size() == 1) return Compute(node.op, type, a);
    if (node.op == (a.integer == 0 ? Op::kAnd : Op::kOr)) return a;
    return Compute(node.op, type, a, Evaluate(*node.args[1], env).number);
  }

  Value Build(const Node& node, const Env& env) {
    const auto arg = [&](size_t i) { return Evaluate(*node.args[i], env); };
    switch (node.op) {
      case Op::kInput:
      case Op::kHole:
      case Op::kLambda:
        if (const auto input = inputs_.find(&node); input != inputs_.end()) return input->second;
        Fail(node.place, "a function is no value that can be computed");
      case Op::kApply:
        return Apply(node, env);
      case Op::kPair:
        return Pair(arg(0), arg(1));
      case Op::kArray:
        return Lazy(std::ssize(node.args), node.nodes == 1 + std::ssize(node.args),
                    [this, &node, env](int64_t i) { return Evaluate(*node.args[i], env); });
      case Op::kMap:
        return Map(*node.args[0], arg(1), env);
      case Op::kReduce:
        return Reduce(*node.args[0], arg(1), arg(2), env);
      case Op::kGenerate:
      case Op::kTiles:
      case Op::kFold:
        return IndexLoop(node, env);
      case Op::kScan:
        return Scan(*node.args[0], arg(1), arg(2), env);
      case Op::kUpdate: {
        const Value array = arg(0);
        return Updated(array, IndexInto(array, node, env), arg(1));
      }
      case Op::kLookup:
      case Op::kGather:
      case Op::kPick:
        return Chosen(node, env);
      case Op::kReduceByIndex:
      case Op::kScatter:
        return ByKeys(node, env);
      default:
        return ViewBelow(node, node.type, node.axis,
                         node.args.size() == 2 ? Cached(arg(0)) : Value{},
                         Cached(arg(node.args.size() - 1)));
    }
  }

  Value Map(const Node& function, const Value& xs, const Env& env) {
    return Lazy(xs.length(), false, [this, &function, xs, env](int64_t i) {
      return Evaluate(*function.args[0], Bind(env, function.var, xs[i]));
    });
  }

  // It is forced, or the last step would wait on a chain of all the others.
  Value Step(const Node& function, Value total, Value x, const Env& env) {
    const Node& inner = *function.args[0];
    const Env step = Bind(Bind(env, function.var, std::move(total)), inner.var, std::move(x));
    return Forced(Evaluate(*inner.args[0], step));
  }

  Value Reduce(const Node& function, Value total, const Value& xs, const Env& env) {
    for (int64_t i = 0; i < xs.length(); ++i) total = Step(function, std::move(total), xs[i], env);
    return total;
  }

  Value Scan(const Node& function, const Value& init, const Value& xs, const Env& env) {
    std::vector<Value> totals;
    totals.reserve(xs.length());
    for (int64_t i = 0; i < xs.length(); ++i) {
      totals.push_back(Step(function, i == 0 ? init : totals.back(), xs[i], env));
    }
    return View(xs.length(), [totals = std::move(totals)](int64_t i) { return totals[i]; });
  }

  // Of a kLookup, a kGather or a kPick.
  Value Chosen(const Node& node, const Env& env) {
    const Value first = Evaluate(*node.args[0], env);
    const Type& type = node.args[0]->type;
    if (node.op == Op::kPick) {
      const int64_t i = Clamped(PositionOf(first, type), node.span().constant_part(), node);
      return Evaluate(*node.body(), Bind(env, node.bound(), Integer(i)));
    }
    const Value second = Cached(Evaluate(*node.args[1], env));
    if (node.op == Op::kLookup) {
      return first[Clamped(PositionOf(second, node.args[1]->type), first.length(), node)];
    }
    return Lazy(first.length(), first.is_cheap(), [first, second, &node, &type](int64_t i) {
      return second[Clamped(PositionOf(first[i], type.element()), second.length(), node)];
    });
  }

  // Of a kReduceByIndex or a kScatter.
  Value ByKeys(const Node& node, const Env& env) {
    const std::span<const Term> args = std::span(node.args).last(3);
    Value table = Evaluate(*args[0], env);
    const Value keys = Evaluate(*args[1], env);
    const Value values = Evaluate(*args[2], env);
    for (int64_t i = 0; i < keys.length(); ++i) {
      const int64_t key = PositionOf(keys[i], args[1]->type.element());
      if (key < 0 || key >= table.length()) continue;
      table = Updated(
          table, key,
          node.op == Op::kScatter ? values[i] : Step(*node.args[0], table[key], values[i], env));
    }
    return table;
  }

  Value IndexLoop(const Node& node, const Env& env) {
    const int64_t limit = SizeIn(node.limit(), env, node);
    if (limit > node.span().constant_part()) Fail(node.place, "this loop's limit passes its span");
    const int64_t count = std::max<int64_t>(0, CeilDiv(limit, node.step()).constant_part());
    if (node.op == Op::kFold) {
      Value total = Evaluate(*node.args[0], env);
      for (int64_t i = 0; i < count; ++i) {
        const Env step =
            Bind(Bind(env, node.bound(), Integer(i)), node.accumulator(), std::move(total));
        total = Forced(Evaluate(*node.body(), step));
      }
      return total;
    }
    const Value steps = Lazy(count, false, [this, &node, env](int64_t i) {
      return Evaluate(*node.body(), Bind(env, node.bound(), Integer(i)));
    });
    const bool reads_once = node.op == Op::kGenerate && node.axis == 0;
    return Assemble(node, node.type, node.axis, reads_once ? steps : Cached(steps), limit);
  }

  Value Apply(const Node& node, const Env& env) {
    std::deque<const Node*> operands;
    const Node* function = &node;
    for (; function->op == Op::kApply; function = function->args[0].get()) {
      operands.push_front(function->args[1].get());
    }
    Env inner = env;
    for (; function->op == Op::kLambda && !operands.empty(); operands.pop_front()) {
      inner = Bind(inner, function->var, Evaluate(*operands.front(), env));
      function = function->args[0].get();
    }
    if (operands.empty()) return Evaluate(*function, inner);

    const auto callback = arguments_.functions.find(function->name);
    if (callback == arguments_.functions.end()) {
      Fail(function->place, "no function is given for " + Quoted(function->name));
    }
    Tensors given;
    for (const Node* operand : operands) {
      Tensors tensors = ZerosOrFail(operand->type);
      Store(Evaluate(*operand, env), operand->type, tensors.data());
      std::ranges::move(tensors, std::back_inserter(given));
    }
    Tensors result = ZerosOrFail(node.type);
    callback->second(given, result);
    return Forced(Load(node.type, result.data()));
  }

  const Arguments& arguments_;
  Term term_;
  absl::flat_hash_map<const Node*, Value> inputs_;
};

// The elements of one of a type's tensors, as a float so that it cannot overflow.
double CountElements(const Type& type, int tensor) {
  if (type.is_array())
    return static_cast<double>(Length(type)) * CountElements(type.element(), tensor);
  if (!type.is_pair()) return 1;
  const int before = CountLeaves(type.first());
  return tensor < before ? CountElements(type.first(), tensor)
                         : CountElements(type.second(), tensor - before);
}

Tensor Select(const Value& value, const Type& type, Element element) {
  if (type.is_array()) {
    const auto row = static_cast<int64_t>(CountElements(type.element(), element.tensor));
    return Select(value[element.at / row], type.element(), {element.tensor, element.at % row});
  }
  if (type.is_pair()) {
    const int before = CountLeaves(type.first());
    if (element.tensor < before) return Select(value[0], type.first(), element);
    return Select(value[1], type.second(), {element.tensor - before, element.at});
  }
  Tensors scalar = ZerosOrFail(type);
  Store(value, type, scalar.data());
  return std::move(scalar[0]);
}

template <typename Function>
absl::StatusOr<Tensors> WithinMemory(const Function& function) {
  try {
    return Catching(function);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the interpreter ran out of memory");
  }
}

}  // namespace
}  // namespace interpret

absl::StatusOr<Tensors> Interpret(const Term& term, const Arguments& arguments) {
  return interpret::WithinMemory([&] {
    interpret::Interpreter interpreter(term, arguments);
    Tensors result = interpret::ZerosOrFail(interpreter.type());
    Store(interpreter.Run(), interpreter.type(), result.data());
    return result;
  });
}

absl::StatusOr<Tensors> InterpretElements(const Term& term, const Arguments& arguments,
                                          std::span<const Element> elements) {
  return interpret::WithinMemory([&] {
    interpret::Interpreter interpreter(term, arguments);
    const Type& type = interpreter.type();
    const interpret::Value value = Cached(interpreter.Run());
    Tensors result;
    for (const Element& element : elements) {
      if (element.tensor < 0 || element.tensor >= CountLeaves(type) || element.at < 0 ||
          static_cast<double>(element.at) >= interpret::CountElements(type, element.tensor)) {
        Fail({}, absl::StrCat("a ", type.ToString(), " has no element ", element.at));
      }
      result.push_back(interpret::Select(value, type, element));
    }
    return result;
  });
}

}  // namespace sketchsat
