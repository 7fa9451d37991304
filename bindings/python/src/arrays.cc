#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_API_VERSION
#include <nanobind/stl/string_view.h>
#include <numpy/arrayobject.h>

#include <array>
#include <optional>

#include "core/callers.h"
#include "core/dtype.h"
#include "core/thread_pool.h"
#include "gil.h"
#include "kernels/strided_copy.h"

namespace runnel::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>);

// Takes over what a function of Python's C API has returned.
nb::object Checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

PyArrayObject* AsArray(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

// The module runnel._arrays, which has the rules of conversion.
nb::handle rules;

nb::object ApplyRule(const char* name, const auto&... arguments) {
  const nb::object rule = rules.attr(name);
  return Checked(
      Yielding([&] { return PyObject_CallFunctionObjArgs(rule.ptr(), arguments..., nullptr); }));
}

// A borrowed reference, which lasts for as long as the process.
PyArray_Descr* NumpyType(DType dtype) {
  static std::array<PyArray_Descr*, static_cast<int>(DType::kUint64) + 1> known = {};
  const auto index = static_cast<size_t>(dtype);
  if (index >= known.size() || IsHandle(dtype))
    Fail(Code::kUnimplemented, "NumPy has no type for a tensor of {}", dtype);
  if (known[index] == nullptr) {
    known[index] = reinterpret_cast<PyArray_Descr*>(
        ApplyRule("numpy_type", ToText(ToString(dtype)).ptr()).release().ptr());
  }
  return known[index];
}

// For NumPy's constructors, which take over a reference.
PyArray_Descr* NewReference(PyArray_Descr* type) {
  Py_INCREF(type);
  return type;
}

// NumPy reorders an element at a time, and the runtime in tiles, which pays from about this size.
constexpr int64_t kLeastTiledBytes = 32 << 10;

// Nothing, unless the array is large and its strides are whole elements.
std::optional<Tensor> ReorderInTiles(PyArrayObject* array, DType dtype, const Shape& shape,
                                     int threads) {
  if (dtype == DType::kString || PyArray_NBYTES(array) < kLeastTiledBytes) return {};
  StridedView view = {.dims = shape.ToInts()};
  for (const int64_t bytes : IntSpan(PyArray_STRIDES(array), shape.rank())) {
    if (!PyArray_ISALIGNED(array) || bytes % ElementSize(dtype) != 0) return {};
    view.strides.push_back(bytes / ElementSize(dtype));
  }
  const void* elements = PyArray_DATA(array);
  Tensor dense(dtype, shape);
  WithoutGil([&] {
    const CallerScope caller;
    const ComputeScope compute(threads);
    StridedCopy(dtype, view).Run(elements, dense.data());
  });
  return dense;
}

Tensor EncodeStrings(PyArrayObject* array, const Shape& shape, std::string_view name) {
  Tensor strings(DType::kString, shape);
  auto* const* items = static_cast<PyObject**>(PyArray_DATA(array));
  for (TString& text : strings.flat<TString>()) {
    const nb::handle item = *items++;
    if (PyBytes_Check(item.ptr())) {
      text = std::string_view(PyBytes_AS_STRING(item.ptr()), PyBytes_GET_SIZE(item.ptr()));
    } else if (PyUnicode_Check(item.ptr())) {
      Py_ssize_t size = 0;
      const char* utf8 = PyUnicode_AsUTF8AndSize(item.ptr(), &size);
      if (utf8 == nullptr) throw nb::python_error();
      text = std::string_view(utf8, size);
    } else {
      Fail(Code::kInvalidArgument, "expected '{}' to hold str or bytes, got {}", name,
           Py_TYPE(item.ptr())->tp_name);
    }
  }
  return strings;
}

}  // namespace

void ImportNumpy() {
  if (_import_array() < 0) throw nb::python_error();
  rules = nb::module_::import_("runnel._arrays").release();
}

Feed ToFeed(nb::handle value, DType dtype, std::string_view name, int threads) {
  if (dtype == DType::kInvalid) {
    const nb::str own(ApplyRule("dtype_name", value.ptr()));
    dtype = DTypeNamed(own.c_str());
    Require(dtype != DType::kInvalid, "'{}' is {}, which TensorFlow does not have", name,
            own.c_str());
  }
  PyArray_Descr* type = NumpyType(dtype);
  nb::object array = nb::borrow(value);
  if (!PyArray_Check(value.ptr()) || !PyArray_EquivTypes(PyArray_DESCR(AsArray(value)), type)) {
    array = ApplyRule("convert", value.ptr(), type, ToText(name).ptr());
  }
  const Shape shape = IntSpan(PyArray_DIMS(AsArray(array)), PyArray_NDIM(AsArray(array)));
  if (!PyArray_CHKFLAGS(AsArray(array), NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ALIGNED)) {
    if (auto dense = ReorderInTiles(AsArray(array), dtype, shape, threads))
      return {{}, std::move(*dense)};
    array = Checked(Yielding([&] { return PyArray_NewCopy(AsArray(array), NPY_CORDER); }));
  }
  if (dtype == DType::kString) return {{}, EncodeStrings(AsArray(array), shape, name)};
  return {array, Tensor(dtype, shape, PyArray_DATA(AsArray(array)))};
}

nb::object ToArray(const Tensor& tensor) {
  const bool shares = tensor.dtype() != DType::kString && tensor.count() > 0;
  nb::object array = Checked(PyArray_NewFromDescr(
      &PyArray_Type, NewReference(NumpyType(tensor.dtype())), tensor.rank(), tensor.shape().begin(),
      nullptr, shares ? tensor.data() : nullptr, shares ? NPY_ARRAY_CARRAY : 0, nullptr));
  if (shares) {
    nb::capsule owner(new Buffer(tensor.buffer()),
                      [](void* buffer) noexcept { delete static_cast<Buffer*>(buffer); });
    if (PyArray_SetBaseObject(AsArray(array), owner.release().ptr()) < 0) throw nb::python_error();
  } else if (tensor.dtype() == DType::kString) {
    auto** items = static_cast<PyObject**>(PyArray_DATA(AsArray(array)));
    for (const TString& text : tensor.flat<TString>()) {
      nb::bytes item(text.view().data(), text.view().size());
      Py_XDECREF(std::exchange(*items++, item.release().ptr()));
    }
  }
  return array;
}

nb::str ToText(std::string_view text) {
  return nb::steal<nb::str>(
      Checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace")).release());
}

}  // namespace runnel::python
