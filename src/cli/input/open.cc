#include "cli/input/open.h"

#include <filesystem>

#include "cli/input/csv_source.h"
#include "cli/input/csv_text.h"
#include "cli/input/elements.h"
#include "cli/input/json_source.h"
#include "cli/input/media.h"
#include "cli/input/npy.h"
#include "cli/input/npz.h"
#include "core/file.h"
#include "core/utf8.h"
#include "format/letter_case.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

namespace fs = std::filesystem;
using Extensions = std::span<const std::string_view>;

constexpr std::string_view kMedia[] = {".jpg", ".jpeg", ".png", ".gif", ".bmp", ".wav"};
constexpr std::string_view kJson[] = {".json", ".jsonl", ".ndjson"};
constexpr std::string_view kTables[] = {".csv", ".tsv", ".txt"};
constexpr std::string_view kArrays[] = {".npy", ".npz"};
// Before a path: its bytes are one string.
constexpr char kBytesOf = '@';
constexpr int64_t kSniffedBytes = 1024;

// In lower case, with its dot, and looking past ".gz".
std::string ExtensionOf(std::string_view path) {
  const fs::path lower = Lowercase(path);
  return (lower.extension() == ".gz" ? lower.stem() : lower).extension();
}

bool Has(std::string_view path, Extensions extensions) {
  return std::ranges::count(extensions, ExtensionOf(path)) > 0;
}

bool Exists(std::string_view path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool TakesText(const Endpoints& inputs) {
  return inputs.size() == 1 && inputs[0].dtype == DType::kString;
}

// The files of a folder or a pattern, in order; nothing if `value` is neither.
std::optional<std::vector<std::string>> Expand(std::string_view value) {
  const bool any_file = value.starts_with(kBytesOf);
  const std::string path(value.substr(any_file));
  std::vector<std::string> paths;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && !entry.is_directory() && (any_file || Has(name, kMedia)))
        paths.push_back(entry.path());
    }
    std::ranges::sort(paths);
  } else if ((any_file || Has(path, kMedia)) && path.find_first_of("*?[") != std::string::npos &&
             !Exists(path)) {
    paths = MatchingPaths(path);
  } else {
    return std::nullopt;
  }
  if (paths.empty())
    Fail(Code::kNotFound, "there are no {} in '{}'", any_file ? "files" : "images or sounds", path);
  return paths;
}

Sources OpenFile(const std::string& path, const Endpoints& inputs, ReadOptions options) {
  std::unique_ptr<ByteReader> bytes = ByteReader::Open(path);
  const std::string name = bytes->name();
  std::string_view start = bytes->Peek(kSniffedBytes).substr(0, kSniffedBytes);
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    Require(path != "-", "an .npz archive must be a file, not {}", name);
    return OpenNpz(path, "", inputs, options);
  }
  if (start.starts_with(kNpyMagic) || Has(path, kArrays))
    return One(OpenNpy(std::move(bytes), OnlyInput(inputs, name), options));
  if (IsMedia(start) || Has(path, kMedia))
    return One(OpenMedia(*bytes, OnlyInput(inputs, name), options));
  if (Has(path, kJson)) return OpenJson(std::move(bytes), inputs, options);
  if (!Has(path, kTables)) {
    std::error_code ignored;
    Require(!TakesText(inputs) || options.separator || options.header ||
                !fs::is_regular_file(path, ignored),
            "'{0}' may be a file or the text itself. Write @{0} for the file's bytes, or '\"{0}\"' "
            "for the text",
            path);
    Require(start.find('\0') == std::string_view::npos,
            "'{}' is not an .npy, .npz, JSON, CSV, image or WAV file", name);
    start =
        StripSpaces(start.substr(start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
    if (options.separator == 0 && (start.starts_with('[') || start.starts_with('{')))
      return OpenJson(std::move(bytes), inputs, options);
  }
  if (ExtensionOf(path) == ".txt" && TakesText(inputs) && options.separator == 0)
    options.separator = '\n';
  if (options.separator == '\n') options.header = options.header.value_or(false);
  return One(OpenCsv(std::move(bytes), inputs, options));
}

// "1.5", or "1,2,3".
Tensor ParseNumbers(std::string_view text, const Endpoint& input, bool round) {
  const int64_t commas = std::ranges::count(text, ',');
  Tensor numbers(TextDType(input), commas == 0 ? Shape() : Shape{commas + 1});
  for (int64_t i = 0; i <= commas; ++i) {
    const std::string_view cell = text.substr(0, text.find(','));
    text.remove_prefix(cell.size() + (i < commas));
    const Loss loss = ParserOf(numbers.dtype())(
        cell, numbers.data<char>() + i * ElementSize(numbers.dtype()), round);
    Require(loss == Loss::kNone, "{}{} = {} {}", input.name,
            commas == 0 ? "" : fmt::format("[{}]", i), Excerpt(cell),
            Explain(loss, numbers.dtype()));
  }
  return numbers;
}

Sources Open(std::string_view value, const Endpoints& inputs, const ReadOptions& options) {
  const std::string text(value);
  if (value == "-" || Exists(value)) return OpenFile(text, inputs, options);
  if (value.starts_with(kBytesOf)) {
    const Endpoint& input = OnlyInput(inputs, value);
    Require(input.dtype == DType::kString, "{} gives a string, but the input '{}' is {}", value,
            input.name, input.dtype);
    return One(OpenMedia(*ByteReader::Open(text.substr(1)), input, options));
  }
  if (value.find_first_of("[{\"") == 0)
    return OpenJson(ByteReader::Of("the command line", value), inputs, options);
  if (const size_t colon = Lowercase(value).rfind(".npz:"); colon != std::string::npos)
    return OpenNpz(text.substr(0, colon + 4), text.substr(colon + 5), inputs, options);
  const bool like_path = Has(value, kMedia) || Has(value, kJson) || Has(value, kTables) ||
                         Has(value, kArrays) || value.starts_with('/') || value.starts_with("./") ||
                         value.starts_with("../");
  if (like_path || !(TakesText(inputs) || IsNumber(value.substr(0, value.find(',')))))
    return OpenFile(text, inputs, options);
  const Endpoint& input = OnlyInput(inputs, value);
  return One(SourceOf("the command line", input,
                      input.dtype == DType::kString ? Tensor::String(value)
                                                    : ParseNumbers(value, input, options.round),
                      false));
}

}  // namespace

Sources OpenSources(std::span<const std::string_view> values, const Endpoints& inputs,
                    const ReadOptions& options) {
  const auto is_example = [](std::string_view value) {
    return value.starts_with(kBytesOf) || Has(value, kMedia);
  };
  const bool several = std::ranges::count_if(values, is_example) > 1;
  Sources sources;
  std::vector<std::string> files;
  for (const std::string_view value : values) {
    if (const auto paths = Expand(value)) {
      files.insert(files.end(), paths->begin(), paths->end());
    } else if (several && is_example(value)) {
      files.emplace_back(value.substr(value.starts_with(kBytesOf)));
    } else {
      std::ranges::move(Open(value, inputs, options), std::back_inserter(sources));
    }
  }
  if (!files.empty())
    sources.push_back(OpenMediaFiles(files, OnlyInput(inputs, files[0]), options));
  return sources;
}

}  // namespace runnel::cli
