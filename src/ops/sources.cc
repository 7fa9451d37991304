// Constants, placeholders, and ops that pass their input on.
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

constexpr Op kOps[] = {
    {.signature = "Const() -> (output: dtype) {value: tensor, dtype: type}",
     .summary = "A constant tensor.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b.Constant(*c.Attr("value").tensor);
     }},
    {.signature = "Placeholder() -> (output: dtype) {dtype: type, shape: shape = unknown}",
     .summary = "An input of a graph: a tensor that must be fed.",
     .role = Role::kPlaceholder},
    {.signature = "PlaceholderWithDefault(input: dtype) -> (output: dtype) {shape: shape}",
     .summary = "Its input, unless it is fed.",
     .lower = PassThrough},
    {.signature = "PlaceholderV2() -> (output: dtype) {dtype: type, shape: shape}",
     .summary = "Placeholder, with a shape that must be given.",
     .role = Role::kPlaceholder},
    {.signature = "GuaranteeConst(input: T) -> (output: T)",
     .summary = "Its input, with a promise that it is a constant.",
     .lower = PassThrough},
    {.signature = "NoOp()",
     .summary = "Does nothing; groups control inputs.",
     .lower = [](Builder&, const Call&) -> Lowered { return Values(); }},
    {.signature = "Identity(input: T) -> (output: T)",
     .summary = "Its input, unchanged. It gives a tensor a name, or control inputs.",
     .role = Role::kIdentity},
    {.signature = "RefIdentity(input: &T) -> (output: &T)",
     .summary = "The same reference to a variable.",
     .role = Role::kIdentity},
    {.signature = "IdentityN(input: T) -> (output: T) {T: list(type) >= 1}",
     .summary = "Each of its inputs, unchanged.",
     .lower = [](Builder&, const Call& c) -> Lowered { return c.inputs; }},
    {.signature = "Snapshot(input: T) -> (output: T)",
     .summary = "Its input as it is at this point, whatever is assigned later.",
     .lower = PassThrough},
    {.signature = "StopGradient(input: T) -> (output: T)",
     .summary = "Its input, treated as a constant when differentiating.",
     .lower = PassThrough,
     .gradient = NoGradient},
    {.signature = "PreventGradient(input: T) -> (output: T) {message: string = ''}",
     .summary = "Its input, which must not be differentiated.",
     .lower = PassThrough,
     .gradient = [](Builder&, const Call& c, const Values&) -> Values {
       Fail(Code::kNotFound, "its gradient is disabled: {}", c.String("message"));
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
