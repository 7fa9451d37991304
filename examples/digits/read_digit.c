/* Reads digits that are drawn with '#' in text files, through libtensorflow's C API.
 *
 *   read_digit MODEL DRAWING...
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

enum { kSide = 16, kDigits = 10 };

static void Check(const TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

/* Also prints the drawing. */
static TF_Tensor* ReadDrawing(const char* path) {
  FILE* file = fopen(path, "r");
  if (file == NULL) {
    perror(path);
    exit(1);
  }
  const int64_t dims[] = {1, kSide, kSide};
  TF_Tensor* image = TF_AllocateTensor(TF_FLOAT, dims, 3, sizeof(float[kSide][kSide]));
  float* pixels = memset(TF_TensorData(image), 0, TF_TensorByteSize(image));
  for (int row = 0, column = 0, c = 0; (c = fgetc(file)) != EOF; ++column) {
    putchar(c);
    if (c == '\n') {
      ++row;
      column = -1;
    } else if (c == '#' && row < kSide && column < kSide) {
      pixels[row * kSide + column] = 1;
    } else if (c == '#') {
      fprintf(stderr, "\n%s: the drawing is larger than %d x %d\n", path, kSide, kSide);
      exit(1);
    }
  }
  fclose(file);
  return image;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: %s MODEL DRAWING...\n", argv[0]);
    return 2;
  }
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_SessionOptions* options = TF_NewSessionOptions();
  const char* tags[] = {"serve"};
  TF_Session* session =
      TF_LoadSessionFromSavedModel(options, NULL, argv[1], tags, 1, graph, NULL, status);
  Check(status);

  /* `runnel show MODEL` lists these names. */
  const TF_Output input = {TF_GraphOperationByName(graph, "serving_default_image"), 0};
  TF_Operation* call = TF_GraphOperationByName(graph, "StatefulPartitionedCall");
  const TF_Output outputs[] = {{call, 0}, {call, 1}};

  for (int i = 2; i < argc; ++i) {
    TF_Tensor* image = ReadDrawing(argv[i]);
    TF_Tensor* results[2];
    TF_SessionRun(session, NULL, &input, &image, 1, outputs, results, 2, NULL, 0, NULL, status);
    Check(status);
    const int64_t digit = *(const int64_t*)TF_TensorData(results[0]);
    const float* probabilities = TF_TensorData(results[1]);
    printf("That is a %d (%.1f%% sure).\n\n", (int)digit, 100.0 * probabilities[digit]);
    TF_DeleteTensor(image);
    TF_DeleteTensor(results[0]);
    TF_DeleteTensor(results[1]);
  }

  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return 0;
}
