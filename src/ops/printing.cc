// Tensors as text for people. Print and PrintV2 are the only code in the library that prints.
#include <fmt/format.h>

#include <atomic>
#include <cstdio>
#include <limits>

#include "core/file.h"
#include "core/print_listeners.h"
#include "core/representation.h"
#include "format/numbers.h"
#include "ops/file_access.h"
#include "ops/gradient.h"
#include "ops/strings.h"
#include "runnel/node.h"

namespace runnel {
namespace {

// With the digits that every decimal number keeps in T, or else with as many as tell all T apart.
template <class T>
std::string FloatText(T number) {
  std::string text = fmt::format("{:.{}g}", double{number}, std::numeric_limits<T>::digits10);
  if (T read = 0; ParseNumber(text, read) && read == number) return text;
  return fmt::format("{:.{}g}", double{number}, std::numeric_limits<T>::max_digits10);
}

void AppendEscaped(std::string_view text, std::string& out) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\", kEscapes = "nrt\"'\\";
  for (const char byte : text) {
    if (const size_t special = kSpecial.find(byte); special != std::string_view::npos) {
      out += {'\\', kEscapes[special]};
    } else if (static_cast<uint8_t>(byte) < ' ' || byte == '\x7f') {
      out += fmt::format("\\{:03o}", static_cast<int>(byte));
    } else {
      out += byte;
    }
  }
}

void AppendElement(const Tensor& tensor, int64_t i, std::string& out) {
  if (tensor.dtype() == DType::kString) return AppendEscaped(tensor.data<TString>()[i].view(), out);
  if (IsComplex(tensor.dtype()) || IsHandle(tensor.dtype())) return out.push_back('?');
  Dispatch(Reals::With<bool>{}, Unquantized(tensor.dtype()), [&]<class T> {
    if constexpr (std::is_floating_point_v<T>) {
      out += FloatText(tensor.data<T>()[i]);
    } else {
      out += fmt::format_int(+tensor.data<T>()[i]).c_str();
    }
  });
}

// As NumPy lays an array out, with `ends` items from both ends of each axis.
void AppendEnds(const Tensor& tensor, int axis, int64_t offset, int64_t ends, std::string& out) {
  if (tensor.rank() == 0 && ends == 0) return;
  if (axis == tensor.rank()) {
    const std::string_view quote = tensor.dtype() == DType::kString ? "\"" : "";
    AppendElement(tensor, offset, out += quote);
    out += quote;
    return;
  }
  const int64_t count = tensor.dim(axis), stride = SplitAround(tensor.shape(), axis).inner;
  const int inner_axes = tensor.rank() - axis - 1;
  const std::string gap =
      inner_axes == 0 ? " " : std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
  out += '[';
  for (int64_t i = 0; i < count; ++i) {
    if (i == ends && count - ends > ends) {
      out += gap + "...";
      i = count - ends - 1;
    } else {
      AppendEnds(tensor, axis + 1, offset + i * stride, ends, out += i > 0 ? gap : "");
    }
  }
  out += ']';
}

// On one line, with the elements before `limit`.
void AppendFirst(const Tensor& tensor, int axis, int64_t& next, int64_t limit, std::string& out) {
  const int64_t count = tensor.rank() == 0 ? 1 : tensor.dim(axis);
  const bool last = axis + 1 >= tensor.rank();
  int64_t i = 0;
  for (; i < count && next < limit; ++i) {
    if (last) {
      AppendElement(tensor, next++, out += i > 0 ? " " : "");
    } else {
      AppendFirst(tensor, axis + 1, next, limit, out += '[');
      out += ']';
    }
  }
  if (axis == 0 ? tensor.rank() > 0 && limit < tensor.count() : last && i < count) out += "...";
}

int64_t Shown(const Call& c, const Tensor& tensor) {
  return c.Int("summarize") < 0 ? tensor.count() : std::min(c.Int("summarize"), tensor.count());
}

void RunFormat(Context& x) {
  const Call& c = x.call();
  const std::string& placeholder = c.String("placeholder");

  Require(!placeholder.empty(), "the placeholder must not be empty");
  std::string out;
  std::string_view rest = c.String("template");
  int places = 0;
  for (size_t at = 0; (at = rest.find(placeholder)) != std::string_view::npos; ++places) {
    out += rest.substr(0, at);
    rest.remove_prefix(at + placeholder.size());
    if (places < c.arity()) AppendEnds(x.in(places), 0, 0, Shown(c, x.in(places)), out);
  }
  Require(places == c.arity(), "the template has {} places for {} inputs", places, c.arity());
  *x.out<TString>() = out += rest;
}

void Show(std::string_view text, FILE* stream) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

struct PrintCount : Object {
  std::atomic<int64_t> runs = 0;
};

Kernel PreparePrint(const Call& c) {
  return [count = c.environment->resources.Get<PrintCount>("", c.origin->name())](Context& x) {
    const int64_t first = x.call().Int("first_n");
    if (first >= 0 && count->runs++ >= first) return;
    std::string line = x.call().String("message");
    for (int i = 0; i < x.call().arity(); ++i) {
      int64_t next = 0;
      AppendFirst(x.in(i), 0, next, Shown(x.call(), x.in(i)), line += '[');
      line += ']';
    }
    Show(line + '\n', stderr);
  };
}

Lowered LowerPrint(Builder& b, const Call& c) {
  b.Emit("_Print", Values(c.inputs.begin() + 1, c.inputs.end()), c.attrs);
  return c.inputs[0];
}

void RunPrintV2(Context& x) {
  const std::string& stream = x.call().String("output_stream");
  const std::string text = std::string(TextOf(x.in(0))) + x.call().String("end");
  if (stream.starts_with("file://")) return AppendedFile(stream).Write(text);
  Require(stream == "stdout" || stream == "stderr" || stream == "log(info)" ||
              stream == "log(warning)" || stream == "log(error)",
          "expected the stream stdout, stderr, log(info), log(warning), log(error) or file://PATH, "
          "got '{}'",
          stream);
  if (!TellPrintListeners(text)) Show(text, stream == "stdout" ? stdout : stderr);
}

constexpr Op kOps[] = {
    {.signature = "StringFormat(inputs: T) -> (output: string) {T: list(type) >= 0, template: "
                  "string = '%s', placeholder: string = '%s', summarize: int = 3}",
     .summary = "A template with each placeholder replaced by a tensor, shortened to its ends.",
     .shape = ScalarShapes,
     .run = RunFormat,
     .gradient = NoGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "PrintV2(input: string) {output_stream: string = 'stderr', end: string = '\\n'}",
     .summary = "Writes a string to standard output, to standard error or to the end of a file.",
     .shape = [](Call& c) { c.ShapeOfRank(0, 0); },
     .run = WithFiles<RunPrintV2>,
     .traits = kStateful},
    {.signature = "Print(input: T, data: U) -> (output: T) {U: list(type) >= 0, message: string = "
                  "'', first_n: int = -1, summarize: int = 3}",
     .summary = "Its input, after a message and the first elements of `data` go to standard error.",
     .shape = SameShape,
     .lower = LowerPrint,
     .gradient = PassGradient,
     .traits = kStateful},
    {.signature = "_Print(data: U) {U: list(type) >= 0, message: string = '', first_n: int = -1, "
                  "summarize: int = 3}",
     .summary = "What Print does besides handing its input on.",
     .prepare = PreparePrint,
     .traits = kStateful | kAnyShape | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
