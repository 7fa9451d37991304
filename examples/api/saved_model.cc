// Loads the model of examples/digits, and has it read a vertical stroke.
#include "runnel/saved_model.h"

#include "check.h"

using namespace runnel;

int main(int argc, char** argv) {
  SavedModelBundle model;
  Check(LoadSavedModel({}, {}, argc > 1 ? argv[1] : "examples/digits/model", {"serve"}, &model));
  const SignatureDef signature = model.GetSignatures().at("serving_default");

  const Tensor image = Tensor::Zeros(DT_FLOAT, {1, 16, 16});
  for (int row = 2; row < 14; ++row) image.tensor<float, 3>()(0, row, 8) = 1;
  std::vector<Tensor> out;
  Check(model.session->Run({{Find(signature.inputs, "image")->name, image}},
                           {Find(signature.outputs, "digit")->name}, {}, &out));
  std::cout << "That is a " << out[0].vec<int64_t>()(0) << ".\n";
}
