#include "format/example.h"

#include <protozero/pbf_reader.hpp>

#include <cstring>

namespace runnel {
namespace {

using Reader = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// A map's entries, a list's steps and a feature's values all have this field number.
constexpr uint32_t kItems = 1;
constexpr uint32_t kKey = 1, kValue = 2;
// By the number of a Feature's field.
constexpr DType kKinds[] = {DType::kInvalid, DType::kString, DType::kFloat, DType::kInt64};

[[noreturn]] void FailMalformed() {
  Fail(Code::kInvalidArgument, "the bytes are not a serialized example: a field is malformed");
}

// Calls visit(number, wire type, bytes) for each field. The bytes of a number are its encoding.
void ForEachField(std::string_view message, const auto& visit) {
  try {
    for (Reader reader(message.data(), message.size()); reader.next();) {
      const uint32_t number = reader.tag();
      const Wire type = reader.wire_type();
      if (type == Wire::length_delimited) {
        const protozero::data_view view = reader.get_view();
        visit(number, type, std::string_view(view.data(), view.size()));
      } else {
        const char* start = reader.data().data();
        reader.skip();
        visit(number, type, std::string_view(start, reader.data().data()));
      }
    }
  } catch (const protozero::exception&) {
    FailMalformed();
  }
}

void ForEachMessage(std::string_view message, uint32_t wanted, const auto& visit) {
  ForEachField(message, [&](uint32_t number, Wire type, std::string_view bytes) {
    if (number == wanted && type == Wire::length_delimited) visit(bytes);
  });
}

// A run is one string, or numbers back to back: many if they are packed, and else one.
void ForEachRun(const Feature& feature, const auto& visit) {
  const Wire single = feature.dtype == DType::kFloat   ? Wire::fixed32
                      : feature.dtype == DType::kInt64 ? Wire::varint
                                                       : Wire::length_delimited;
  ForEachField(feature.list, [&](uint32_t number, Wire type, std::string_view run) {
    if (number != kItems) return;
    if (type != single && type != Wire::length_delimited) FailMalformed();
    visit(run);
  });
}

int64_t CountValues(DType dtype, std::string_view run) {
  if (dtype == DType::kString) return 1;
  if (dtype == DType::kFloat) {
    if (run.size() % sizeof(float) != 0) FailMalformed();
    return std::ssize(run) / ElementSize(DType::kFloat);
  }
  const auto ends_varint = [](char byte) { return (byte & 0x80) == 0; };
  if (!run.empty() && !ends_varint(run.back())) FailMalformed();
  return std::ranges::count_if(run, ends_varint);
}

}  // namespace

void ForEachEntry(std::string_view example, ExamplePart part,
                  FunctionRef<void(std::string_view, std::string_view)> visit) {
  ForEachMessage(example, static_cast<uint32_t>(part), [&](std::string_view map) {
    ForEachMessage(map, kItems, [&](std::string_view entry) {
      std::string_view key, value;
      ForEachField(entry, [&](uint32_t number, Wire /*type*/, std::string_view bytes) {
        if (number == kKey) key = bytes;
        if (number == kValue) value = bytes;
      });
      visit(key, value);
    });
  });
}

Feature ReadFeature(std::string_view bytes) {
  Feature feature;
  ForEachField(bytes, [&](uint32_t number, Wire type, std::string_view list) {
    if (number >= std::size(kKinds) || type != Wire::length_delimited) FailMalformed();
    feature = {.list = list, .dtype = kKinds[number]};
  });
  ForEachRun(feature,
             [&](std::string_view run) { feature.count += CountValues(feature.dtype, run); });
  return feature;
}

void ReadFeatureList(std::string_view bytes, std::vector<Feature>& steps) {
  ForEachMessage(bytes, kItems, [&](std::string_view step) { steps.push_back(ReadFeature(step)); });
}

void ReadValues(const Feature& feature, const Tensor& out, int64_t offset) {
  ForEachRun(feature, [&](std::string_view run) {
    if (feature.dtype == DType::kString) {
      out.data<TString>()[offset++] = run;
    } else if (feature.dtype == DType::kFloat) {
      run.copy(reinterpret_cast<char*>(out.data<float>() + offset), run.size());
      offset += static_cast<int64_t>(run.size() / sizeof(float));
    } else {
      uint64_t* to = out.data<uint64_t>() + offset;
      for (const char* at = run.begin(); at != run.end();)
        *to++ = protozero::decode_varint(&at, run.end());
      offset = to - out.data<uint64_t>();
    }
  });
}

}  // namespace runnel
