package runnel.generator;

import static runnel.generator.NativeClass.holder;
import static runnel.generator.NativeClass.owner;
import static runnel.generator.NativeClass.value;

import java.util.List;
import java.util.Set;

/**
 * What Java gets of the C++ API. To add a class, give it a line here; {@code runnel.Kind} says
 * which kind it is.
 *
 * <p>A class has every member whose types Java has. One that trusts its arguments, or that keeps a
 * reference to a value, must be left out by name.
 */
final class Api {
  private Api() {}

  static final List<NativeClass> CLASSES =
      List.of(
          value("Status").without("IgnoreError"),
          value("Shape")
              .as("TensorShape")
              .only(
                  "allocate Unknown dims dim_size dim_sizes num_elements unknown_rank"
                      + " IsFullyDefined IsCompatibleWith AddDim DebugString"),
          value("PartialTensorShape"),
          value("Tensor")
              .implementing("Operand")
              .only(
                  "Scalar dtype shape dims dim_size NumElements TotalBytes IsInitialized"
                      + " SharesBufferWith CopyFrom Slice SubSlice DebugString"),
          value("AttrValue").only("allocate").with("Message"),
          value("NameAttrList"),
          value("NodeDef").with("Message"),
          value("OpDef"),
          value("OpDef::Arg"),
          value("OpDef::Attr"),
          value("FunctionDef").with("Message").with("TextMessage"),
          value("FunctionDefLibrary"),
          value("VersionDef"),
          value("GraphDef").with("Message").with("TextMessage"),
          value("ConfigProto").with("Message"),
          value("RunOptions").without("trace_level").with("Message"),
          value("NodeExecStats"),
          value("DeviceStepStats"),
          value("StepStats"),
          value("RunMetadata").with("Message"),
          value("TensorInfo"),
          value("SignatureDef"),
          holder("Attrs").as("AttrSlice").only("Find FindOrDefault map"),
          holder("Node")
              .readOnly()
              .only(
                  "def id name type_string requested_device num_inputs num_outputs output_type"
                      + " attrs FullDef"),
          owner("Graph"),
          holder("ImportGraphDefOptions"),
          holder("ImportGraphDefResults"),
          holder("NodeDefBuilder"),
          value("NodeDefBuilder::NodeOut"),
          holder("NodeBuilder"),
          owner("GraphDefBuilder"),
          holder("GraphDefBuilder::Options").without("allocate"),
          holder("Scope").without("NewRootScope graph_as_shared_ptr"),
          holder("Operation"),
          holder("Output").implementing("Operand"),
          holder("Input").implementing("Operand"),
          holder("ResourceVariable"),
          holder("Optimizer"),
          holder("Optimizer::Step"),
          holder("SGD"),
          holder("Adam"),
          holder("DistributedOptimizer").without("allocate"),
          value("SessionOptions"),
          value("CallableOptions"),
          value("DeviceAttributes"),
          owner("Session"),
          owner("ClientSession"),
          value("GraphRunner"),
          owner("SavedModelBundle"),
          value("ModelContents"),
          value("ModelContents::Signature"),
          owner("CancellationManager").only("allocate StartCancel IsCancelled"),
          owner("Rendezvous").without("Recv"),
          holder("Rendezvous::Args"),
          value("Rendezvous::ParsedKey"),
          owner("LocalRendezvous").only("allocate"),
          value("FunctionCallFrame"),
          owner("FunctionLibraryRuntime"),
          value("FunctionLibraryRuntime::InstantiateOptions"),
          holder("FunctionLibraryRuntime::Options"),
          owner("ProcessFunctionLibraryRuntime").without("library ReplaceLibrary"),
          owner("DistributedFunctionLibraryRuntime"),
          value("World"),
          holder("KernelAndDevice"),
          holder("KernelAndDeviceOp").only("allocate"),
          holder("KernelAndDeviceFunc").only("allocate"),
          owner("EagerContext"),
          value("std::vector<runnel::Tensor>", "std::span<const runnel::Tensor>")
              .vectorOf("Tensor"),
          value("std::vector<std::string>").vectorOf("String"),
          value("std::vector<runnel::DType>").vectorOf("DataType"),
          value("std::vector<runnel::NodeDef>").vectorOf("NodeDef"),
          value("std::vector<runnel::OpDef::Arg>").vectorOf("OpDef.Arg"),
          value("std::vector<runnel::OpDef::Attr>").vectorOf("OpDef.Attr"),
          value("std::vector<runnel::NodeExecStats>").vectorOf("NodeExecStats"),
          value("std::vector<runnel::DeviceStepStats>").vectorOf("DeviceStepStats"),
          value("std::vector<runnel::DeviceAttributes>").vectorOf("DeviceAttributes"),
          value("std::vector<runnel::NodeDefBuilder::NodeOut>").vectorOf("NodeDefBuilder.NodeOut"),
          holder("std::vector<const runnel::Node*>").vectorOf("Node"),
          holder("std::vector<runnel::Operation>").vectorOf("Operation"),
          holder("std::vector<runnel::Output>").vectorOf("Output"),
          holder("std::vector<runnel::Input>")
              .vectorOf("Input")
              .as("InputList")
              .implementing("Argument"),
          value("std::vector<std::pair<std::string,runnel::Tensor> >").as("StringTensorPairVector"),
          value("Map<runnel::AttrValue>").mapTo("AttrValue"),
          value("Map<runnel::TensorInfo>").mapTo("TensorInfo"),
          value("Map<int32_t>").mapTo("Integer"),
          value("std::map<std::string,std::string>").mapTo("String"),
          value("std::map<std::string,runnel::SignatureDef>").mapTo("SignatureDef"),
          value("std::map<std::string,runnel::ModelContents::Signature>")
              .mapTo("ModelContents.Signature"),
          holder("std::map<runnel::Output,runnel::Input::Initializer>")
              .as("ClientSession_FeedType"));

  /** The functions and constants that are outside any class. Java has them in {@code Runnel}. */
  static final NativeClass FUNCTIONS =
      NativeClass.functions("Runnel")
          .only(
              "Concat Split DeepCopy InvertMatrix InvertPositiveDefinite ImportGraphDef"
                  + " ReadGraphDef SourceOp Reset MaybeSavedModelDirectory AddInitializer"
                  + " GetCollection GlobalVariablesInitializer LocalVariablesInitializer"
                  + " AddSymbolicGradients AverageGradients FindOutput VariablesBehind"
                  + " SaveCheckpoint RestoreCheckpoint SaveModel SaveModelLike kGlobalVariables"
                  + " kLocalVariables kSavedModelTagServe kSavedModelTagTrain"
                  + " kDefaultServingSignatureDefKey ToString ElementSize IsRef AddRef RemoveRef");

  /** The pointer parameters that may be null, beside those for which that is the default. */
  static final Set<String> NULLABLE = Set.of("metadata", "functions", "outputs");
}
