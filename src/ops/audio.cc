// Sound files, and the features that speech models take from it.
#include <cmath>
#include <numbers>

#include "format/wav.h"
#include "kernels/spectrum.h"
#include "ops/family.h"

namespace runnel {
namespace {

void DecodeWavShape(Call& c) {
  c.ShapeOfRank(0, 0);
  c.out(0) = {c.Int("desired_samples"), c.Int("desired_channels")};
  Require(c.out(0)[0] >= -1 && c.out(0)[1] >= -1,
          "desired_samples and desired_channels must be -1 or more");
  c.out(1) = Shape();
}

// Missing frames are silent, and missing channels repeat the last one.
void RunDecodeWav(Context& x) {
  const Wav wav(x.in<TString>(0)->view());
  const Shape& wanted = x.call().out(0);
  const Shape shape = {wanted[0] < 0 ? wav.frames() : wanted[0],
                       wanted[1] < 0 ? wav.channels : wanted[1]};
  auto* out = (x.out(0) = Tensor::Zeros(DType::kFloat, shape)).data<float>();
  const int64_t frames = std::min(shape[0], wav.frames());
  for (int64_t channel = 0; frames > 0 && channel < shape[1]; ++channel) {
    wav.Decode(std::min(channel, wav.channels - 1), frames, out + channel, shape[1]);
  }
  x.out(1) = Tensor::Scalar(DType::kInt32, wav.sample_rate);
}

void EncodeWavShape(Call& c) {
  c.ShapeOfRank(0, 2);
  c.out() = c.ShapeOfRank(1, 0);
}

void RunEncodeWav(Context& x) {
  *x.out<TString>() = EncodeWav(x.in<float>(0), x.in(0).dim(0), x.in(0).dim(1), *x.in<int32_t>(1));
}

void SpectrogramShape(Call& c) {
  const Shape in = c.ShapeOfRank(0, 2);
  const int64_t window = c.Int("window_size");
  const int64_t stride = c.Int("stride");
  Require(window >= 2 && window <= INT32_MAX && stride >= 1, "cannot slide a window of {} by {}",
          window, stride);
  const int64_t frames = in[0] < window ? 0 : 1 + (in[0] - window) / stride;
  c.out() = {in[1], in[0] < 0 ? kUnknownDim : frames, PowerSpectrum::Bins(window)};
}

Kernel PrepareSpectrogram(const Call& c) {
  return [spectrum = PowerSpectrum(c.Int("window_size")), stride = c.Int("stride")](Context& x) {
    const Shape& out = x.out().shape();
    for (int64_t channel = 0; channel < out[0]; ++channel) {
      spectrum.Run(x.in<float>(0) + channel, out[0], stride * out[0], out[1],
                   x.out<float>() + channel * out[1] * out[2]);
    }
  };
}

Lowered LowerSpectrogram(Builder& b, const Call& c) {
  if (c.Bool("magnitude_squared")) return {};
  return b("Sqrt", {b("AudioSpectrogram", c.inputs,
                      {{"window_size", c.Int("window_size")},
                       {"stride", c.Int("stride")},
                       {"magnitude_squared", true}})});
}

void MfccShape(Call& c) {
  const int64_t coefficients = c.Int("dct_coefficient_count");
  const int64_t bands = c.Int("filterbank_channel_count");
  Require(coefficients >= 1 && coefficients <= bands, "cannot take {} coefficients from {} bands",
          coefficients, bands);
  c.ShapeOfRank(1, 0);
  c.value(1);
  c.out() = c.ShapeOfRank(0, 3);
  c.out()[2] = coefficients;
}

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// [bins, bands]: overlapping triangles, evenly spaced in mel. `first` is the first bin that they
// cover.
Tensor MelFilters(const Call& c, int64_t& first) {
  const int64_t bins = c.shape(0)[2];
  const int64_t bands = c.Int("filterbank_channel_count");
  const double low = c.Float("lower_frequency_limit");
  const double high = c.Float("upper_frequency_limit");
  const double rate = c.value(1)->ToDouble();
  const double hertz_per_bin = rate / 2 / static_cast<double>(bins - 1);
  Require(bins >= 2 && rate > 0 && low >= 0 && high > low &&
              high / hertz_per_bin < static_cast<double>(bins),
          "cannot take {} to {} Hz from {} bins at a sample rate of {}", low, high, bins, rate);
  const auto last = static_cast<int64_t>(high / hertz_per_bin);
  first = std::min(last + 1, static_cast<int64_t>(1.5 + low / hertz_per_bin));
  const double spacing = (Mel(high) - Mel(low)) / static_cast<double>(bands + 1);
  Tensor filters(DType::kDouble, {last + 1 - first, bands});
  auto* out = filters.data<double>();
  for (int64_t bin = first; bin <= last; ++bin) {
    const double position = (Mel(static_cast<double>(bin) * hertz_per_bin) - Mel(low)) / spacing;
    for (int64_t band = 1; band <= bands; ++band)
      *out++ = std::max(0.0, 1 - std::abs(position - static_cast<double>(band)));
  }
  return filters;
}

// [bands, coefficients]: the DCT of type II.
Tensor CosineBasis(int64_t bands, int64_t coefficients) {
  Tensor basis(DType::kDouble, {bands, coefficients});
  const auto n = static_cast<double>(bands);
  auto* out = basis.data<double>();
  for (int64_t band = 0; band < bands; ++band) {
    const double angle = std::numbers::pi * (static_cast<double>(band) + 0.5) / n;
    for (int64_t k = 0; k < coefficients; ++k)
      *out++ = std::sqrt(2 / n) * std::cos(angle * static_cast<double>(k));
  }
  return basis;
}

Lowered ExpandMfcc(Builder& b, const Call& c) {
  constexpr double kLeastEnergy = 1e-12;
  int64_t first = 0;
  const Tensor filters = MelFilters(c, first);
  Value* magnitudes =
      b("Sqrt", {b.Cast(b.Narrow(c.inputs[0], 2, first, filters.dim(0)), DType::kDouble)});
  Value* energies = b("_MatMul", {magnitudes, b.Constant(filters)});
  Value* logs = b("Log", {b("Maximum", {energies, b.Scalar(energies, kLeastEnergy)})});
  return b.Cast(b("_MatMul", {logs, b.Constant(CosineBasis(filters.dim(1), c.out()[2]))}),
                DType::kFloat);
}

constexpr Op kOps[] = {
    {.signature = "DecodeWav(contents: string) -> (audio: float32, sample_rate: int32) {"
                  "desired_channels: int = -1, desired_samples: int = -1}",
     .summary = "The samples of a 16-bit WAV file, as [frames, channels] in [-1, 1).",
     .shape = DecodeWavShape,
     .run = RunDecodeWav,
     .traits = kAllocates | kAnyRank},
    {.signature = "EncodeWav(audio: float32, sample_rate: int32) -> (contents: string)",
     .summary = "A 16-bit WAV file of [frames, channels] samples in [-1, 1).",
     .shape = EncodeWavShape,
     .run = RunEncodeWav,
     .traits = kAnyRank},
    {.signature = "AudioSpectrogram(input: float32) -> (spectrogram: float32) {window_size: int, "
                  "stride: int, "
                  "magnitude_squared: bool = false}",
     .summary = "The spectrum of each overlapping frame of each channel.",
     .shape = SpectrogramShape,
     .lower = LowerSpectrogram,
     .prepare = PrepareSpectrogram,
     .traits = kAnyRank},
    {.signature = "Mfcc(spectrogram: float32, sample_rate: int32) -> (output: float32) {"
                  "upper_frequency_limit: float = 4000, lower_frequency_limit: float = 20, "
                  "filterbank_channel_count: int = 40, dct_coefficient_count: int = 13}",
     .summary = "Mel-frequency cepstral coefficients of a power spectrogram.",
     .shape = MfccShape,
     .expand = ExpandMfcc,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
