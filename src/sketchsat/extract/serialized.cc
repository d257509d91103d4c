#include "sketchsat/extract/serialized.h"

#include <cstdint>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace sketchsat::egraph {
namespace {

// Tells the reader how far the parser is, which its events do not.
struct Cursor {
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  const char* at;
  const char** latest;

  const char& operator*() const { return *at; }
  Cursor& operator++() {
    *latest = at++;
    return *this;
  }
  bool operator==(const Cursor& other) const { return at == other.at; }
};

// Numbers names in the order in which they are first met.
class Names {
 public:
  uint32_t Number(const std::string& name) {
    const auto [found, added] = numbers_.try_emplace(name, names_.size());
    if (added) names_.push_back(name);
    return found->second;
  }
  std::vector<std::string>& names() { return names_; }

 private:
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<std::string> names_;
};

// Reads the parser's events, since a tree of a large file would take ten times its size.
class Reader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Reader(std::string_view json, bool reads_roots)
      : json_(json), reads_roots_(reads_roots), latest_(json.data()) {}

  absl::StatusOr<SerializedEGraph> Read(size_t* error_offset) {
    const Cursor begin{json_.data(), &latest_};
    const Cursor end{json_.data() + json_.size(), &latest_};
    const bool read = nlohmann::json::sax_parse(begin, end, this) && Build();
    if (error_offset != nullptr) *error_offset = error_offset_;
    if (!read) return absl::InvalidArgumentError(error_);
    return std::move(result_);
  }

  bool null() override { return Other(); }
  bool binary(binary_t& /*value*/) override { return Other(); }
  bool boolean(bool value) override {
    if (Expected() != Field::kSubsumed) return Other();
    pending_.back().subsumed = value;
    return true;
  }
  bool number_integer(number_integer_t value) override { return Integer(value); }
  bool number_unsigned(number_unsigned_t value) override { return Integer(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    if (Expected() != Field::kCost) return Other();
    result_.nodes.back().cost = value;
    return true;
  }

  bool string(string_t& value) override {
    switch (Expected()) {
      case Field::kOp:
        result_.nodes.back().op = value;
        pending_.back().has_op = true;
        return true;
      case Field::kClass:
        pending_.back().eclass = classes_.Number(value);
        return true;
      case Field::kChild:
        children_.push_back(nodes_.Number(value));
        pending_.back().children_end = children_.size();
        return true;
      case Field::kRoot:
        roots_.emplace_back(classes_.Number(value), Offset());
        return true;
      default:
        return Other();
    }
  }

  bool start_object(size_t /*size*/) override {
    has_nodes_ = has_nodes_ || Expected() == Field::kNodes;
    return Open({Field::kFile, Field::kNodes, Field::kNode});
  }
  bool start_array(size_t /*size*/) override { return Open({Field::kChildren, Field::kRoots}); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& name) override {
    next_ = FieldOf(open_.back(), name);
    if (next_ == Field::kNode) {
      result_.nodes.push_back({name, ""});
      pending_.push_back({nodes_.Number(name), Offset() - std::min(Offset(), name.size() + 1),
                          children_.size(), children_.size()});
    } else if (next_ == Field::kChildren) {
      pending_.back().children_begin = pending_.back().children_end = children_.size();
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The library's message starts with a code and a place, and may quote any bytes.
    std::string message = error.what();
    message = message.substr(0, message.find("; last read"));
    const size_t dash = message.find(" - ");
    message.erase(0, dash == std::string::npos ? message.find("] ") + 2 : dash + 3);
    return Fail(std::min(position - 1, json_.size()), "this is not JSON: " + message.substr(0, 99));
  }

 private:
  enum class Field : uint8_t {
    kFile,
    kNodes,
    kNode,
    kOp,
    kClass,
    kCost,
    kSubsumed,
    kChildren,
    kChild,
    kRoots,
    kRoot,
    kIgnored,
  };

  struct PendingNode {
    uint32_t name;
    size_t offset;
    size_t children_begin;
    size_t children_end;
    uint32_t eclass = kNoId;
    bool has_op = false;
    bool subsumed = false;
  };

  Field FieldOf(Field object, std::string_view key) const {
    if (object == Field::kNodes) return Field::kNode;
    if (object == Field::kFile && key == "nodes") return Field::kNodes;
    if (object == Field::kFile && key == "root_eclasses" && reads_roots_) return Field::kRoots;
    if (object != Field::kNode) return Field::kIgnored;
    if (key == "op") return Field::kOp;
    if (key == "eclass") return Field::kClass;
    if (key == "cost") return Field::kCost;
    if (key == "subsumed") return Field::kSubsumed;
    return key == "children" ? Field::kChildren : Field::kIgnored;
  }

  // What the next value stands for.
  Field Expected() const {
    if (open_.empty()) return Field::kFile;
    if (open_.back() == Field::kChildren) return Field::kChild;
    if (open_.back() == Field::kRoots) return Field::kRoot;
    return open_.back() == Field::kIgnored ? Field::kIgnored : next_;
  }

  template <typename Number>
  bool Integer(Number value) {
    if (Expected() == Field::kCost) return number_float(static_cast<double>(value), "");
    std::string name = std::to_string(value);
    return string(name);
  }

  bool Open(std::initializer_list<Field> allowed) {
    if (std::ranges::count(allowed, Expected()) == 0 && !Other()) return false;
    open_.push_back(Expected());
    return true;
  }
  bool Close() {
    open_.pop_back();
    return true;
  }

  // A value of a kind that is not expected here.
  bool Other() {
    constexpr std::array kMessages = {
        R"(an e-graph is an object with "nodes" and "root_eclasses")",
        R"("nodes" must be an object, with a node for each id)",
        R"(a node must be an object with "op" and "eclass")",
        R"("op" must be a string)",
        R"("eclass" must be a string)",
        R"("cost" must be a number)",
        R"("subsumed" must be true or false)",
        R"("children" must be an array of node ids)",
        R"(a child must be the id of a node)",
        R"("root_eclasses" must be an array of class ids)",
        R"(a root must be the id of a class)",
    };
    if (Expected() == Field::kIgnored) return true;
    return Fail(Offset(), kMessages[static_cast<size_t>(Expected())]);
  }

  size_t Offset() const { return latest_ - json_.data(); }
  bool Fail(size_t offset, std::string message) {
    error_offset_ = offset;
    error_ = std::move(message);
    return false;
  }
  bool Fail(const PendingNode& node, const std::string& complaint) {
    return Fail(node.offset, absl::StrCat("node '", nodes_.names()[node.name], "' ", complaint));
  }

  bool Build() {
    if (!has_nodes_) return Fail(0, R"(the e-graph has no "nodes")");
    std::vector<ClassId> class_of(nodes_.names().size(), kNoId);
    for (const PendingNode& node : pending_) {
      if (node.eclass == kNoId) return Fail(node, R"(has no "eclass")");
      if (!node.has_op) return Fail(node, R"(has no "op")");
      if (std::exchange(class_of[node.name], node.eclass) != kNoId) {
        return Fail(node, "is defined twice");
      }
    }
    result_.class_names = std::move(classes_.names());
    for (size_t i = 0; i < result_.class_names.size(); ++i) result_.graph.AddEmptyClass();
    for (Payload position = 0; position < pending_.size(); ++position) {
      if (!AddNode(position, class_of)) return false;
    }
    result_.graph.Rebuild();
    for (const auto& [root, offset] : roots_) {
      if (result_.graph.Nodes(root).size() == 0) {
        return Fail(offset, "no node is in the root class '" + result_.class_names[root] + "'");
      }
      result_.roots.push_back(root);
    }
    return true;
  }

  bool AddNode(Payload position, const std::vector<ClassId>& class_of) {
    const PendingNode& node = pending_[position];
    const std::span children(children_.data() + node.children_begin,
                             children_.data() + node.children_end);
    if (children.size() > kMaxArity) {
      return Fail(node, absl::StrCat("has more than ", kMaxArity, " children"));
    }
    for (uint32_t& child : children) {
      if (class_of[child] == kNoId) {
        return Fail(node, "has the child '" + nodes_.names()[child] + "', which is no node's id");
      }
      child = class_of[child];
    }
    if (node.subsumed) result_.nodes[position].cost = std::numeric_limits<double>::infinity();
    result_.graph.Merge(node.eclass, result_.graph.Add(0, position, children));
    return true;
  }

  std::string_view json_;
  bool reads_roots_;
  const char* latest_;
  std::vector<Field> open_;
  Field next_ = Field::kFile;
  bool has_nodes_ = false;

  Names nodes_;
  Names classes_;
  std::vector<PendingNode> pending_;
  std::vector<uint32_t> children_;
  std::vector<std::pair<ClassId, size_t>> roots_;  // with their offsets
  SerializedEGraph result_;

  std::string error_;
  size_t error_offset_ = 0;
};

}  // namespace

absl::StatusOr<SerializedEGraph> ReadSerialized(std::string_view json, size_t* error_offset) {
  return Reader(json, /*reads_roots=*/true).Read(error_offset);
}

absl::StatusOr<SerializedEGraph> ReadSerializedWithoutRoots(std::string_view json,
                                                            size_t* error_offset) {
  return Reader(json, /*reads_roots=*/false).Read(error_offset);
}

}  // namespace sketchsat::egraph
