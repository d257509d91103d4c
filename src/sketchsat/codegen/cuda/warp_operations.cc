#include "sketchsat/codegen/cuda/warp_operations.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace sketchsat::ir::cuda {
namespace {

using Tile = Buffer::Tile;

constexpr char kAllLanes[] = "0xffffffff";
constexpr char kByRows[] = "wmma::mem_row_major";

constexpr char kIsLoadable[] =
    R"(// Whether tensor cores can load a tile whose rows, or columns, are `stride` halves apart.
static inline bool cuda_loadable(const uint16_t *tile, int64_t stride) {
  return (uintptr_t)tile % 32 == 0 && stride % 8 == 0 && stride >= 16 && stride <= 0x7fffffff;
})";

bool HoldsFragments(const BufferRef& buffer) { return buffer && buffer->tile > Tile::kStage; }

// The address of the first element that a nest accesses, and the leading dimension.
std::pair<std::string, std::string> TileAt(const Stmt& nest, const BufferRef& array,
                                           std::vector<Size> indices, Tile tile, Printer& printer) {
  const VarId rows = nest.loop.var;
  const VarId columns = nest.body[0].loop.var;
  const bool by_columns = tile == Tile::kLeftByColumns || tile == Tile::kRightByColumns;
  const Size offset = array->Offset(indices);
  const VarId leading = by_columns ? columns : rows;
  const Size stride = offset.Substitute(leading, 1) - offset.Substitute(leading, 0);
  for (Size& index : indices) index = index.Substitute(rows, 0).Substitute(columns, 0);
  return {"&" + printer.Element(array, indices).text, printer.Index(stride).text};
}

}  // namespace

std::string FragmentType(const Buffer& buffer) {
  const Tile tile = buffer.tile;
  if (tile <= Tile::kStage) return "";
  if (tile == Tile::kSums) return "wmma::fragment<wmma::accumulator, 16, 16, 16, float>";
  const bool left = tile == Tile::kLeftByRows || tile == Tile::kLeftByColumns;
  const bool by_rows = tile == Tile::kLeftByRows || tile == Tile::kRightByRows;
  return absl::StrCat("wmma::fragment<wmma::matrix_", left ? "a" : "b",
                      ", 16, 16, 16, __half, wmma::", by_rows ? "row" : "col", "_major>");
}

std::string AlignmentTest(const Block& block, Printer& printer) {
  for (const Stmt& nest : block) {
    if (!nest.is_loop(LoopKind::kFragment)) continue;
    const Stmt& store = gpu::StoreOfTile(nest);
    const ExprNode& load = *store.value;
    if (store.buffer->scalar != Scalar::kF16 || load.buffer->tile == Tile::kStage) continue;
    const auto [first, stride] =
        TileAt(nest, load.buffer, load.indices, store.buffer->tile, printer);
    printer.helpers().Use("cuda_loadable", [] { return kIsLoadable; });
    return Call("cuda_loadable", {first, stride}).text;
  }
  return "";
}

void PrintTileOperation(const Stmt& nest, Printer& printer) {
  const Block& body = nest.body[0].body;
  printer.Print(std::span(body).first(body.size() - 1));
  const Stmt& store = gpu::StoreOfTile(nest);
  const Expr& value = store.value;
  const Tile tile = store.buffer->tile;
  const auto call = [&](const char* function, std::initializer_list<absl::string_view> arguments) {
    printer.Line(Call(absl::StrCat("wmma::", function), arguments).text + ";");
  };
  if (!HoldsFragments(store.buffer)) {
    const auto [first, stride] = TileAt(nest, store.buffer, store.indices, tile, printer);
    return call("store_matrix_sync", {first, printer.Value(value).text, stride, kByRows});
  }
  const std::string target = printer.Element(store.buffer, store.indices).text;
  if (HoldsFragments(value->buffer)) {
    printer.Line(absl::StrCat(target, " = ", printer.Value(value).text, ";"));
  } else if (value->op == Op::kAdd && HoldsFragments(value->args[0]->buffer)) {
    const std::vector<Expr>& factors = value->args[1]->args;
    call("mma_sync", {target, printer.Value(factors[0]->args[0]).text,
                      printer.Value(factors[1]->args[0]).text, target});
  } else if (value->op != Op::kAt || value->indices.empty()) {
    call("fill_fragment", {target, printer.Value(value).text});
  } else {
    const auto [first, stride] = TileAt(nest, value->buffer, value->indices, tile, printer);
    if (tile == Tile::kSums) return call("load_matrix_sync", {target, first, stride, kByRows});
    call("load_matrix_sync", {target, "(const __half *)" + first, stride});
  }
}

// A sum goes by halves, as in C, and then from the first lane to all.
void PrintShuffle(const Stmt& shuffle, Printer& printer) {
  const Loop& lanes = shuffle.loop;
  const Stmt& store = shuffle.body.back();
  const std::string own = printer.NameOf(store.buffer);
  const int64_t width = lanes.trips.constant_part();
  const auto from = [&](const char* function, const std::string& value, const std::string& lane) {
    return absl::StrCat(function, "(", kAllLanes, ", ", value, ", ", lane,
                        width < gpu::kWarpLanes ? absl::StrCat(", ", width) : "", ")");
  };
  const bool combines = shuffle.body.size() > 1;
  for (int64_t count = combines ? lanes.end.constant_part() : 1; count > 1;) {
    const int64_t kept = (count + 1) / 2;
    const std::string other = from("__shfl_down_sync", own, absl::StrCat(kept));
    const BufferRef& name = shuffle.body[0].buffer;
    if (count % 2 == 0) {
      printer.Spell(name, other);
      printer.Print({&store, 1});
    } else {
      // The middle lane has no partner.
      printer.Braces("", [&] {
        printer.Line(absl::StrCat("const ", CType(name->scalar), " ", printer.NameBuffer(name),
                                  " = ", other, ";"));
        printer.Braces(absl::StrCat("if (threadIdx.x % ", width, " < ", count - kept, ")"), [&] {
          printer.Print({&store, 1});
        });
      });
    }
    count = kept;
  }
  const std::string value = combines ? own : printer.Value(store.value).text;
  printer.Line(
      absl::StrCat(own, " = ", from("__shfl_sync", value, printer.Index(lanes.begin).text), ";"));
}

}  // namespace sketchsat::ir::cuda
