// Lookup tables that are filled once, such as vocabularies.
#include <charconv>
#include <shared_mutex>
#include <unordered_map>

#include "core/file.h"
#include "ops/family.h"

namespace runnel {
namespace {

// The bytes that identify a key, whatever its dtype.
std::string_view KeyBytes(const Tensor& keys, int64_t i) {
  if (keys.dtype() == DType::kString) return keys.data<TString>()[i].view();
  const size_t size = ElementSize(keys.dtype());
  return {keys.data<char>() + i * size, size};
}

class Table : public Object {
 public:
  Table(std::string name, DType key_dtype, DType value_dtype)
      : name_(std::move(name)), key_dtype_(key_dtype), value_dtype_(value_dtype) {}

  DType key_dtype() const { return key_dtype_; }
  DType value_dtype() const { return value_dtype_; }

  // Filling a table again is allowed only with as many entries, and changes nothing.
  void Fill(const Tensor& given_keys, const Tensor& given_values) {
    CheckTypes(given_keys, given_values);
    Unify(given_keys.shape(), given_values.shape());
    const Tensor keys = given_keys.Retained();
    std::unordered_map<std::string_view, int64_t> rows(keys.count());
    for (int64_t i = 0; i < keys.count(); ++i) {
      const int64_t first = rows.try_emplace(KeyBytes(keys, i), i).first->second;
      if (KeyBytes(given_values, first) != KeyBytes(given_values, i)) {
        Fail(Code::kFailedPrecondition, "the table '{}' is given two values for the key {}", name_,
             ElementToString(keys, i));
      }
    }
    const std::unique_lock lock(mutex_);
    if (keys_) {
      if (rows.size() != rows_.size())
        Fail(Code::kFailedPrecondition, "the table '{}' already holds other data", name_);
      return;
    }
    values_ = given_values.Retained();
    keys_ = keys;
    rows_ = std::move(rows);
  }

  void Find(const Tensor& keys, const Tensor& fallback, const Tensor& out) const {
    CheckTypes(keys, fallback);
    const std::shared_lock lock(mutex_);
    if (!keys_)
      Fail(Code::kFailedPrecondition, "the table '{}' is uninitialized; run its initializer first",
           name_);
    DispatchStorage(value_dtype_, [&]<class T> {
      for (int64_t i = 0; i < keys.count(); ++i) {
        const auto found = rows_.find(KeyBytes(keys, i));
        out.data<T>()[i] =
            found == rows_.end() ? fallback.item<T>() : values_.data<T>()[found->second];
      }
    });
  }

  int64_t size() const {
    const std::shared_lock lock(mutex_);
    return std::ssize(rows_);
  }

 private:
  void CheckTypes(const Tensor& keys, const Tensor& values) const {
    Require(keys.dtype() == key_dtype_ && values.dtype() == value_dtype_,
            "the table '{}' maps {} to {}, not {} to {}", name_, key_dtype_, value_dtype_,
            keys.dtype(), values.dtype());
  }

  const std::string name_;
  const DType key_dtype_, value_dtype_;
  mutable std::shared_mutex mutex_;
  Tensor keys_, values_;
  std::unordered_map<std::string_view, int64_t> rows_;  // The views point into keys_.
};

Table& TableOf(const Context& x) { return x.in(0).object<Table>("table"); }

std::vector<std::string_view> SplitAt(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

// One column of a vocabulary file. An `index` of -2 takes whole lines, and -1 their numbers.
Tensor ReadColumn(const Call& c, const std::string& path, std::span<const std::string_view> lines,
                  int64_t index, DType dtype) {
  Require(index >= -2 && c.String("delimiter").size() == 1,
          "expected a column of -2 or more, and a delimiter of one character");
  Tensor column(dtype, {std::ssize(lines)});
  const int64_t offset = c.Int("offset");
  const char delimiter = c.String("delimiter")[0];
  Dispatch(Indices::With<float, double, TString>{}, dtype, [&]<class T> {
    for (int64_t i = 0; i < std::ssize(lines); ++i) {
      const std::string number = index == -1 ? std::to_string(i + offset) : "";
      std::string_view text = index == -1 ? number : lines[i];
      if (index >= 0) {
        const std::vector<std::string_view> fields = SplitAt(text, delimiter);
        Require(index < std::ssize(fields), "'{}', line {}: expected {} columns, got {}", path,
                i + 1, index + 1, fields.size());
        text = fields[index];
      }
      if constexpr (std::is_same_v<T, TString>) {
        column.data<T>()[i] = text;
      } else {
        const auto [end, error] =
            std::from_chars(text.data(), text.data() + text.size(), column.data<T>()[i]);
        Require(error == std::errc() && end == text.data() + text.size(),
                "'{}', line {}: expected {}, got '{}'", path, i + 1, dtype, text);
        if (index != -1 && std::is_same_v<T, int32_t>)
          column.data<T>()[i] += static_cast<T>(offset);
      }
    }
  });
  return column;
}

void RunInitializeFromFile(Context& x) {
  const Call& c = x.call();
  const File file{std::string(x.in(1).item<TString>().view())};
  std::string contents = file.ReadAll();
  std::erase(contents, '\r');
  std::vector<std::string_view> lines = SplitAt(contents, '\n');
  if (lines.back().empty()) lines.pop_back();
  if (const int64_t size = c.Int("vocab_size"); size >= 0) {
    Require(size <= std::ssize(lines), "expected {} lines in '{}', got {}", size, file.path(),
            lines.size());
    lines.resize(size);
  }
  const auto blank = std::ranges::find(lines, "");
  Require(blank == lines.end(), "'{}', line {}: the line is empty", file.path(),
          blank - lines.begin() + 1);
  Table& table = TableOf(x);
  table.Fill(ReadColumn(c, file.path(), lines, c.Int("key_index"), table.key_dtype()),
             ReadColumn(c, file.path(), lines, c.Int("value_index"), table.value_dtype()));
}

constexpr Op kOps[] = {
    {.signature = "HashTableV2() -> (table_handle: resource) {container: string = '', shared_name: "
                  "string = '', "
                  "use_node_name_sharing: bool = false, key_dtype: type, value_dtype: type}",
     .summary = "A handle to a table that is filled once.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       const std::string name = ResourceName(c);
       return b.Constant(Tensor::OfObject(
           DType::kResource,
           c.environment->resources.Get<Table>(c.String("container"), name, name,
                                               c.Type("key_dtype"), c.Type("value_dtype"))));
     }},
    {.signature = "LookupTableImportV2(table_handle: resource, keys: Tin, values: Tout)",
     .summary = "Fills a table from keys and values.",
     .run = [](Context& x) { TableOf(x).Fill(x.in(1), x.in(2)); },
     .traits = kStateful},
    {.signature = "InitializeTableV2(table_handle: resource, keys: Tkey, values: Tval)",
     .summary = "An older spelling of LookupTableImportV2.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b.Emit("LookupTableImportV2", c.inputs);
     },
     .traits = kStateful},
    {.signature = "InitializeTableFromTextFileV2(table_handle: resource, filename: string) "
                  "{key_index: int >= -2, value_index: int >= -2, vocab_size: int >= -1 = -1, "
                  "delimiter: string = '\\t', offset: int = 0}",
     .summary = "Fills a table from the lines of a file: from a column, the line's number (-1) or "
                "all of it (-2).",
     .run = RunInitializeFromFile,
     .traits = kStateful},
    {.signature = "LookupTableFindV2(table_handle: resource, keys: Tin, default_value: Tout) -> "
                  "(values: Tout)",
     .summary = "The value of each key, or the default.",
     .shape = [](Call& c) { c.out() = c.shape(1); },
     .run = [](Context& x) { TableOf(x).Find(x.in(1), x.in(2), x.out()); },
     .traits = kStateful | kReadOnly},
    {.signature = "LookupTableSizeV2(table_handle: resource) -> (size: int64)",
     .summary = "The number of keys in a table.",
     .shape = ScalarShapes,
     .run = [](Context& x) { *x.out<int64_t>() = TableOf(x).size(); },
     .traits = kStateful | kReadOnly},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
