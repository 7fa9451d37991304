# frozen_string_literal: true

require "ffi"
require "fiddle"

module TensorFlow
  # The C functions that the gem calls, in the copy of the library that it carries.
  module Library
    extend FFI::Library
    RUNTIME, = ffi_lib File.join(__dir__, Dir.glob("runtime/librunnel.so.*", base: __dir__).fetch(0))

    # Each function's result, and then its parameters.
    {
      TF_Version: %i[string],
      TF_GetAllOpList: %i[pointer],
      TF_DeleteBuffer: %i[void pointer],

      TF_NewStatus: %i[pointer],
      TF_DeleteStatus: %i[void pointer],
      TF_GetCode: %i[int pointer],
      TF_Message: %i[string pointer],

      TF_AllocateTensor: %i[pointer int pointer int size_t],
      TF_DeleteTensor: %i[void pointer],
      TF_TensorData: %i[pointer pointer],
      TF_StringInit: %i[void pointer],
      TF_StringCopy: %i[void pointer buffer_in size_t],
      TF_StringDealloc: %i[void pointer],
      TF_StringGetDataPointer: %i[pointer pointer],
      TF_StringGetSize: %i[size_t pointer],

      TFE_NewTensorHandle: %i[pointer pointer pointer],
      TFE_DeleteTensorHandle: %i[void pointer],
      TFE_TensorHandleResolve: %i[pointer pointer pointer],
      TFE_TensorHandleCopySharingTensor: %i[pointer pointer pointer],
      TFE_TensorHandleDataType: %i[int pointer],
      TFE_TensorHandleNumDims: %i[int pointer pointer],
      TFE_TensorHandleDim: %i[int64 pointer int pointer],
      TFE_TensorHandleNumElements: %i[int64 pointer pointer],

      TFE_NewContext: %i[pointer pointer pointer],
      TFE_ContextAddFunctionDef: %i[void pointer buffer_in size_t pointer],
      TFE_NewOp: %i[pointer pointer string pointer],
      TFE_DeleteOp: %i[void pointer],
      TFE_OpAddInput: %i[void pointer pointer pointer],
      TFE_OpAddInputList: %i[void pointer pointer int pointer],
      TFE_OpGetOutputLength: %i[int pointer string pointer],
      TFE_OpSetAttrString: %i[void pointer string buffer_in size_t],
      TFE_OpSetAttrStringList: %i[void pointer string pointer pointer int],
      TFE_OpSetAttrInt: %i[void pointer string int64],
      TFE_OpSetAttrIntList: %i[void pointer string pointer int],
      TFE_OpSetAttrFloat: %i[void pointer string float],
      TFE_OpSetAttrFloatList: %i[void pointer string pointer int],
      TFE_OpSetAttrBool: %i[void pointer string bool],
      TFE_OpSetAttrType: %i[void pointer string int],
      TFE_OpSetAttrTypeList: %i[void pointer string pointer int],
      TFE_OpSetAttrShape: %i[void pointer string pointer int pointer],
      TFE_OpSetAttrShapeList: %i[void pointer string pointer pointer int pointer],
      TFE_OpSetAttrTensor: %i[void pointer string pointer pointer],
      TFE_OpSetAttrFunctionName: %i[void pointer string buffer_in size_t],
      TFE_OpSetAttrFunctionList: %i[void pointer string pointer int],
      TFE_Execute: %i[void pointer pointer pointer pointer],

      TF_NewGraph: %i[pointer],
      TF_DeleteGraph: %i[void pointer],
      TF_NewSessionOptions: %i[pointer],
      TF_DeleteSessionOptions: %i[void pointer],
      TF_DeleteSession: %i[void pointer pointer],
      Runnel_SetThreads: %i[void pointer int],
      Runnel_SetTimeout: %i[void pointer int64],
      Runnel_ListSignatures: %i[pointer pointer pointer pointer]
    }.each { |name, (result, *parameters)| attach_function name, parameters, result }

    # Other threads run during these.
    attach_function :execute_unlocked, :TFE_Execute, [:pointer] * 4, :void, blocking: true
    attach_function :TF_LoadSessionFromSavedModel,
                    %i[pointer pointer pointer pointer int pointer pointer pointer],
                    :pointer, blocking: true
    attach_function :TF_SessionRun,
                    %i[pointer pointer pointer pointer int pointer pointer int pointer int pointer
                       pointer],
                    :void, blocking: true

    # Tells Ruby of memory that it did not allocate, so that it collects garbage in time.
    ffi_lib FFI::CURRENT_PROCESS
    attach_function :rb_gc_adjust_memory_usage, [:ssize_t], :void

    def self.address_of(function) = RUNTIME.find_function(function).address

    # A C array. It does not keep alive what its elements point to.
    def self.array(type, values)
      FFI::MemoryPointer.new(type, values.size).tap do |memory|
        memory.public_send(:"put_array_of_#{type}", 0, values) unless values.empty?
      end
    end

    # A C string, which may hold NULs.
    def self.text(string) = FFI::MemoryPointer.new(string.bytesize + 1).put_bytes(0, string)
  end
end
