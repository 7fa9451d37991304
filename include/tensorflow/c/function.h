/* Functions. A node calls one by having its name as its op. */
#ifndef TENSORFLOW_C_FUNCTION_H_
#define TENSORFLOW_C_FUNCTION_H_

#include "tensorflow/c/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Function TF_Function;
/* There are none; pass NULL. */
typedef struct TF_FunctionOptions TF_FunctionOptions;

/* Copies the nodes `opers` into a function from `inputs` to `outputs`. If `num_opers` is -1, those
 * are all the nodes but the inputs'. `output_names` and `description` may be NULL. With
 * `append_hash`, different bodies get different names. NULL on failure. */
TF_CAPI_EXPORT TF_Function* TF_GraphToFunction(
    const TF_Graph* body, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, const TF_FunctionOptions* options,
    const char* description, TF_Status* status);
/* The same, with nodes that run in every call, whether or not an output needs them. */
TF_CAPI_EXPORT TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* body, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* options, const char* description, TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteFunction(TF_Function* function);

TF_CAPI_EXPORT const char* TF_FunctionName(TF_Function* function);
/* From and to serialized messages. */
TF_CAPI_EXPORT TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length,
                                                         TF_Status* status);
TF_CAPI_EXPORT void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def,
                                             TF_Status* status);
TF_CAPI_EXPORT void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name,
                                                 const void* proto, size_t length,
                                                 TF_Status* status);
TF_CAPI_EXPORT void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name,
                                                 TF_Buffer* attr_value, TF_Status* status);

/* Adds copies of `function` and, unless it is NULL, of its `gradient`. A name may be added again
 * only with the same body and gradient. */
TF_CAPI_EXPORT void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function,
                                         const TF_Function* gradient, TF_Status* status);
TF_CAPI_EXPORT int TF_GraphNumFunctions(TF_Graph* graph);
/* Writes at most `capacity` copies, which the caller owns, and returns how many. */
TF_CAPI_EXPORT int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int capacity,
                                        TF_Status* status);

#ifdef __cplusplus
}
#endif
#endif
