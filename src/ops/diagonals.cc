// Ops that move the diagonals of matrices to and from rows.
#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/indices.h"

namespace runnel {
namespace {

// The diagonals from `lower` to `upper`; 0 is the main one, and those above it are positive.
// Packed, they are rows as long as the longest, from the uppermost down. A lone one has no axis for
// them.
struct Band {
  // Nothing if the input is not known yet.
  static std::optional<Band> Of(const Call& c, int input) {
    const int64_t count = c.shape(input).count();
    Require(c.shape(input).rank() <= 1 && count != 0 && count <= 2,
            "k must be one or two numbers, not of the shape {}", c.shape(input));
    const std::optional<Ints> k = c.ValueAsInts(input);
    if (!k) return std::nullopt;
    Require(k->front() <= k->back(), "the diagonals {} must be in order", ListToString(*k));
    return Band{k->front(), k->back()};
  }

  Shape PackedShape(const Shape& matrices) const {
    const int64_t rows = matrices[matrices.rank() - 2];
    const int64_t columns = matrices.back();
    for (const int64_t k : {lower, upper}) {
      Require(k == 0 || ((rows < 0 || -rows < k) && (columns < 0 || k < columns)),
              "the shape {} has no diagonal {}", matrices, k);
    }
    Shape packed = matrices.Slice(0, matrices.rank() - 2);
    if (lower < upper) packed.Append(upper - lower + 1);
    return packed.Append(rows < 0 || columns < 0
                             ? kUnknownDim
                             : std::min(rows - Below(upper), columns - Above(lower)));
  }

  static int64_t Above(int64_t k) { return std::max<int64_t>(k, 0); }
  static int64_t Below(int64_t k) { return Above(-k); }

  int64_t lower, upper;
};

// A copy for each diagonal of the band in input `k`, to or from the matrices.
std::vector<StridedCopy> DiagonalCopies(const Call& c, int k, const Shape& matrices,
                                        const Shape& packed, bool to_matrices) {
  const Ints band = c.value(k)->ToInts();
  const int64_t lower = band.front();
  const int64_t upper = band.back();
  const int64_t batch = matrices.Count(0, matrices.rank() - 2);
  const int64_t rows = matrices[matrices.rank() - 2];
  const int64_t columns = matrices.back();
  const int64_t width = packed.back();
  const std::string& align = c.String("align");
  std::vector<StridedCopy> copies;
  for (int64_t d = std::max(lower, 1 - rows); d <= std::min(upper, columns - 1); ++d) {
    const int64_t length = std::min(rows - Band::Below(d), columns - Band::Above(d));
    const bool left = (d >= 0 && align.starts_with("LEFT")) || (d <= 0 && align.ends_with("LEFT"));
    StridedView row = {(upper - d) * width + (left ? 0 : width - length),
                       {batch, length},
                       {(upper - lower + 1) * width, 1}};
    StridedView diagonal = {
        Band::Below(d) * columns + Band::Above(d), {batch, length}, {rows * columns, columns + 1}};
    copies.emplace_back(c.dtype(0), to_matrices ? row : diagonal, to_matrices ? diagonal : row);
  }
  return copies;
}

void MatrixDiagShape(Call& c) {
  for (int i = 2; i < 5; ++i) c.ShapeOfRank(i, 0);
  const std::optional<Band> band = Band::Of(c, 1);
  const std::optional<int64_t> given_rows = c.ValueAsInt(2);
  const std::optional<int64_t> given_columns = c.ValueAsInt(3);
  if (!band) return;
  const int axes = band->lower < band->upper ? 2 : 1;
  const Shape& packed = c.ShapeOfLeastRank(0, axes);
  if (axes == 2) Unify({packed[packed.rank() - 2]}, {band->upper - band->lower + 1});
  int64_t rows = given_rows.value_or(-1);
  int64_t columns = given_columns.value_or(-1);
  if (given_rows && given_columns && packed.back() >= 0) {
    const int64_t least_rows = AddDims(packed.back(), Band::Below(band->upper));
    const int64_t least_columns = AddDims(packed.back(), Band::Above(band->lower));
    if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
    if (rows == -1) rows = least_rows;
    if (columns == -1) columns = least_columns;
    Require(rows >= least_rows && columns >= least_columns &&
                (rows == least_rows || columns == least_columns),
            "diagonals of the shape {} do not fit a matrix of {} x {}", packed, rows, columns);
  }
  c.out() = packed.Slice(0, packed.rank() - axes)
                .Append({{std::max(rows, kUnknownDim), std::max(columns, kUnknownDim)}});
}

Kernel PaddedKernel(std::vector<StridedCopy> copies, int padding) {
  return [copies = std::move(copies), padding](Context& x) {
    FillWith(x.in(padding), x.out());
    for (const StridedCopy& copy : copies) copy.Run(x.in<void>(0), x.out<void>());
  };
}

Kernel PrepareSetDiag(const Call& c) {
  if (c.out().count() == 0) return TakeForUpdate;
  return [copies = DiagonalCopies(c, 2, c.out(), c.shape(1), true)](Context& x) {
    void* matrices = TakeForUpdate(x).data();
    for (const StridedCopy& copy : copies) copy.Run(x.in<void>(1), matrices);
  };
}

Value* BandOf(Builder& b, Value* matrices, Value* k, const Attrs& attrs) {
  return b("MatrixDiagPartV3", {matrices, k, b.Scalar(matrices, 0)}, attrs);
}

void DiagPartShape(Call& c) {
  const Shape& in = c.shape(0);
  Require(in.rank() > 0 && in.rank() % 2 == 0, "expected an even number of axes, got the shape {}",
          in);
  c.out() = Unify(in.Slice(0, in.rank() / 2), in.Slice(in.rank() / 2));
}

constexpr Op kOps[] = {
    {.signature = "MatrixDiagV3(diagonal: T, k: int32, num_rows: int32, num_cols: int32, "
                  "padding_value: T) -> (output: T) {align: "
                  "'LEFT_RIGHT'|'RIGHT_LEFT'|'LEFT_LEFT'|'RIGHT_RIGHT' = 'RIGHT_LEFT'}",
     .summary = "Matrices with the given band of diagonals, and a padding value elsewhere.",
     .shape = MatrixDiagShape,
     .prepare =
         [](const Call& c) {
           return PaddedKernel(DiagonalCopies(c, 1, c.out(), c.shape(0), true), 4);
         },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {BandOf(b, dy[0], c.inputs[1], c.attrs), nullptr, nullptr, nullptr, nullptr};
     }},
    {.signature = "MatrixDiagPartV3(input: T, k: int32, padding_value: T) -> (diagonal: T) {align: "
                  "'LEFT_RIGHT'|'RIGHT_LEFT'|'LEFT_LEFT'|'RIGHT_RIGHT' = 'RIGHT_LEFT'}",
     .summary = "A band of diagonals of each matrix, padded to one length.",
     .shape =
         [](Call& c) {
           const Shape& matrices = c.ShapeOfLeastRank(0, 2);
           c.ShapeOfRank(2, 0);
           if (const auto band = Band::Of(c, 1)) c.out() = band->PackedShape(matrices);
         },
     .prepare =
         [](const Call& c) {
           return PaddedKernel(DiagonalCopies(c, 1, c.shape(0), c.out(), false), 2);
         },
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("MatrixSetDiagV3", {b("ZerosLike", {c.inputs[0]}), dy[0], c.inputs[1]}, c.attrs),
               nullptr, nullptr};
     }},
    {.signature = "MatrixSetDiagV3(input: T, diagonal: T, k: int32) -> (output: T) {align: "
                  "'LEFT_RIGHT'|'RIGHT_LEFT'|'LEFT_LEFT'|'RIGHT_RIGHT' = 'RIGHT_LEFT'}",
     .summary = "Matrices with a band of diagonals replaced.",
     .shape =
         [](Call& c) {
           c.out() = c.ShapeOfLeastRank(0, 2);
           const std::optional<Band> band = Band::Of(c, 2);
           if (band && c.out().has_rank()) Unify(band->PackedShape(c.out()), c.shape(1));
         },
     .prepare = PrepareSetDiag,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {b("MatrixSetDiagV3", {dy[0], b("ZerosLike", {c.inputs[1]}), c.inputs[2]}, c.attrs),
               BandOf(b, dy[0], c.inputs[2], c.attrs), nullptr};
     },
     .traits = kAllocates | kAnyRank},
    {.signature = "MatrixDiag(diagonal: T) -> (output: T)",
     .summary = "Square matrices with the given diagonals, and zeros elsewhere.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("MatrixDiagV3",
                {c.inputs[0], b.Int32(0), b.Int32(-1), b.Int32(-1), b.Scalar(c.inputs[0], 0)});
     }},
    {.signature = "MatrixDiagPart(input: T) -> (diagonal: T)",
     .summary = "The main diagonal of each matrix.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return BandOf(b, c.inputs[0], b.Int32(0), {});
     }},
    {.signature = "MatrixSetDiag(input: T, diagonal: T) -> (output: T)",
     .summary = "Matrices with their main diagonals replaced.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("MatrixSetDiagV3", {c.inputs[0], c.inputs[1], b.Int32(0)});
     }},
    {.signature = "Diag(diagonal: T) -> (output: T) {T: floats|indices|complexes}",
     .summary = "A vector as a diagonal matrix; in general, a tensor of twice the rank with this "
                "one on its diagonal.",
     .shape = [](Call& c) { c.out() = Shape(c.ShapeOfLeastRank(0, 1)).Append(c.shape(0).sizes()); },
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Value* dims = DimsOf(b, c.inputs[0]);
       return b("Reshape",
                {b("MatrixDiag", {b.Reshape(c.inputs[0], {-1})}), b.Concat({dims, dims}, 0)});
     }},
    {.signature = "DiagPart(input: T) -> (diagonal: T) {T: floats|indices|complexes}",
     .summary =
         "The diagonal of a square matrix, or of any tensor of even rank: the inverse of Diag.",
     .shape = DiagPartShape,
     .view = [](const Call& c) { return StridedView{0, {c.out().count()}, {c.out().count() + 1}}; },
     .gradient = [](Builder& b, const Call&, const Values& dy) -> Values {
       return {b("Diag", dy)};
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
