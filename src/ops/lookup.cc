// The ops on lookup tables. To the compiler a reference is a handle too, so the ops on references
// share everything with those on resources.
#include <mutex>

#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/table.h"

namespace runnel {
namespace {

// What a name in the store refers to. The first node that uses the name decides what table it is.
class NamedTable : public Object {
 public:
  Tensor Handle(FunctionRef<std::shared_ptr<Table>()> make) {
    const std::lock_guard lock(mutex_);
    if (!table_) table_ = make();
    return Tensor::OfObject(DType::kResource, table_);
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<Table> table_;
};

Tensor TableHandle(const Call& c, Table::Spec spec, const auto& make) {
  spec.name = ResourceName(c);
  spec.key_dtype = c.arity() > 0 ? c.dtype(0) : c.Type("key_dtype");
  spec.value_dtype = c.Type("value_dtype");
  return c.environment->resources.Get<NamedTable>(c.String("container"), spec.name)->Handle([&] {
    return make(spec);
  });
}

Lowered LowerFixed(Builder& b, const Call& c) {
  return b.Constant(TableHandle(c, {.fixed = true}, NewHashTable));
}
Lowered LowerMutable(Builder& b, const Call& c) {
  return b.Constant(TableHandle(c, {}, NewHashTable));
}
Lowered LowerOfTensors(Builder& b, const Call& c) {
  const Shape shape = c.ShapeAttr("value_shape");
  Require(shape.rank() == 1, "expected the values to be vectors, got the shape {}", shape);
  return b.Constant(TableHandle(c, {.value_shape = shape}, NewHashTable));
}

Tensor DenseHandle(const Call& c, const Tensor& empty_key, const Tensor& deleted_key) {
  return TableHandle(c, {.key_shape = empty_key.shape(), .value_shape = c.ShapeAttr("value_shape")},
                     [&](const Table::Spec& spec) {
                       return NewDenseTable(spec, empty_key, deleted_key,
                                            c.Int("initial_num_buckets"),
                                            c.Float("max_load_factor"));
                     });
}

Lowered LowerDense(Builder& b, const Call& c) {
  if (!c.constant(0) || !c.constant(1)) return {};
  return b.Constant(DenseHandle(c, *c.constant(0), *c.constant(1)));
}

Table& TableOf(const Tensor& handle) { return handle.object<Table>("table"); }

void FindShape(Call& c) {
  if (c.constant(0)) c.out() = TableOf(*c.constant(0)).ValuesShape(c.shape(1));
}

void RunFind(Context& x) { x.out() = TableOf(x.in(0)).Find(x.in(1), x.in(2)); }
void RunImport(Context& x) { TableOf(x.in(0)).Import(x.in(1), x.in(2)); }
void RunInsert(Context& x) { TableOf(x.in(0)).Insert(x.in(1), x.in(2)); }
void RunSize(Context& x) { *x.out<int64_t>() = TableOf(x.in(0)).size(); }

void RunExport(Context& x) {
  const Table& table = TableOf(x.in(0));
  const Table::Spec& spec = table.spec();
  Require(spec.key_dtype == x.call().out_dtype(0) && spec.value_dtype == x.call().out_dtype(1),
          "the table '{}' maps {} to {}, not {} to {}", spec.name, spec.key_dtype, spec.value_dtype,
          x.call().out_dtype(0), x.call().out_dtype(1));
  std::tie(x.out(0), x.out(1)) = table.Export();
}

constexpr uint32_t kReads = kStateful | kReadOnly;

constexpr Op kOps[] = {
    {.signature =
         "HashTableV2() -> (table_handle: resource) {container: string = '', shared_name: string = "
         "'', use_node_name_sharing: bool = false, key_dtype: type, value_dtype: type}",
     .summary = "A handle to a table that is filled once.",
     .lower = LowerFixed},
    {.signature =
         "HashTable() -> (table_handle: &string) {container: string = '', shared_name: string = "
         "'', use_node_name_sharing: bool = false, key_dtype: type, value_dtype: type}",
     .summary = "HashTableV2, as a reference.",
     .lower = LowerFixed},
    {.signature =
         "MutableHashTableV2() -> (table_handle: resource) {container: string = '', shared_name: "
         "string = '', use_node_name_sharing: bool = false, key_dtype: type, value_dtype: type}",
     .summary = "A handle to a table of scalars that can be changed.",
     .lower = LowerMutable},
    {.signature =
         "MutableHashTable() -> (table_handle: &string) {container: string = '', shared_name: "
         "string = '', use_node_name_sharing: bool = false, key_dtype: type, value_dtype: type}",
     .summary = "MutableHashTableV2, as a reference.",
     .lower = LowerMutable},
    {.signature = "MutableHashTableOfTensorsV2() -> (table_handle: resource) {container: string = "
                  "'', shared_name: string = '', use_node_name_sharing: bool = false, key_dtype: "
                  "type, value_dtype: type, value_shape: shape = scalar}",
     .summary = "A handle to a table of vectors that can be changed.",
     .lower = LowerOfTensors},
    {.signature = "MutableDenseHashTableV2(empty_key: key_dtype, deleted_key: key_dtype) -> "
                  "(table_handle: resource) {container: string = '', shared_name: string = '', "
                  "use_node_name_sharing: bool = false, value_dtype: type, value_shape: shape = "
                  "scalar, initial_num_buckets: int = 131072, max_load_factor: float = 0.8}",
     .summary = "A handle to a table that can be changed, whose keys and values may be vectors.",
     .shape = ScalarShapes,
     .lower = LowerDense,
     .run = [](Context& x) { x.out() = DenseHandle(x.call(), x.in(0), x.in(1)); },
     .gradient = NoGradient,
     .traits = kStateful | kAllocates | kAnyRank},
    {.signature = "LookupTableImportV2(table_handle: resource, keys: Tin, values: Tout)",
     .summary = "Replaces a table's contents with keys and values in the form that it exports.",
     .run = RunImport,
     .traits = kStateful},
    {.signature = "LookupTableImport(table_handle: &string, keys: Tin, values: Tout)",
     .summary = "LookupTableImportV2, for a reference to a table.",
     .run = RunImport,
     .traits = kStateful},
    {.signature = "InitializeTableV2(table_handle: resource, keys: Tkey, values: Tval)",
     .summary = "Fills a table from keys and values.",
     .run = RunImport,
     .traits = kStateful},
    {.signature = "InitializeTable(table_handle: &string, keys: Tkey, values: Tval)",
     .summary = "InitializeTableV2, for a reference to a table.",
     .run = RunImport,
     .traits = kStateful},
    {.signature = "LookupTableExportV2(table_handle: resource) -> (keys: Tkeys, values: Tvalues) "
                  "{Tkeys: type, Tvalues: type}",
     .summary = "All of a table's keys and values; for a dense table, all of its buckets.",
     .run = RunExport,
     .gradient = NoGradient,
     .traits = kReads | kAllocates},
    {.signature = "LookupTableExport(table_handle: &string) -> (keys: Tkeys, values: Tvalues) "
                  "{Tkeys: type, Tvalues: type}",
     .summary = "LookupTableExportV2, for a reference to a table.",
     .run = RunExport,
     .gradient = NoGradient,
     .traits = kReads | kAllocates},
    {.signature = "LookupTableFindV2(table_handle: resource, keys: Tin, default_value: Tout) -> "
                  "(values: Tout)",
     .summary = "The value of each key, or the default.",
     .shape = FindShape,
     .run = RunFind,
     .gradient = NoGradient,
     .traits = kReads | kAllocates},
    {.signature =
         "LookupTableFind(table_handle: &string, keys: Tin, default_value: Tout) -> (values: Tout)",
     .summary = "LookupTableFindV2, for a reference to a table.",
     .shape = FindShape,
     .run = RunFind,
     .gradient = NoGradient,
     .traits = kReads | kAllocates},
    {.signature = "LookupTableInsertV2(table_handle: resource, keys: Tin, values: Tout)",
     .summary = "Sets the values of some keys.",
     .run = RunInsert,
     .traits = kStateful},
    {.signature = "LookupTableInsert(table_handle: &string, keys: Tin, values: Tout)",
     .summary = "LookupTableInsertV2, for a reference to a table.",
     .run = RunInsert,
     .traits = kStateful},
    {.signature = "LookupTableRemoveV2(table_handle: resource, keys: Tin)",
     .summary = "Removes those of the keys that a table has.",
     .run = [](Context& x) { TableOf(x.in(0)).Remove(x.in(1)); },
     .traits = kStateful},
    {.signature = "LookupTableSizeV2(table_handle: resource) -> (size: int64)",
     .summary = "The number of keys in a table.",
     .shape = ScalarShapes,
     .run = RunSize,
     .traits = kReads},
    {.signature = "LookupTableSize(table_handle: &string) -> (size: int64)",
     .summary = "LookupTableSizeV2, for a reference to a table.",
     .shape = ScalarShapes,
     .run = RunSize,
     .traits = kReads},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
