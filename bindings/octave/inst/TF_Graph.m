classdef TF_Graph < handle
  ## g = TF_Graph ()
  ## g = TF_Graph (file)
  ##
  ## A graph: empty, or read from the binary GraphDef in FILE.
  ##
  ## A tensor is known by its name, "node:index", or "node" for index 0.  The
  ## name "^node" stands for running a node, with no value.  In dimensions, -1
  ## is unknown; [] is a scalar's, and NaN is an unknown rank.  A type is a name
  ## such as "TF_FLOAT", or a class such as "single".
  ##
  ##   x = g.placeholder (name, type, dims)
  ##       Adds an input.  Without DIMS, it takes any shape.
  ##   c = g.constant (value)
  ##       Adds an array or a TF_Tensor.
  ##   [y, ...] = g.addOperation (op, inputs, attribute, value, ...)
  ##       Adds any op, and returns its outputs, or "^node" if it has none.
  ##       INPUTS is a cell array with a name, or a cell array of names, for
  ##       each of the op's inputs.  The attribute "name" names the node.
  ##   [dx, ...] = g.gradients (y, x)
  ##       Adds the gradient of the sum of Y for each X; both are names or cell
  ##       arrays of names.  It is "" where Y is not differentiable.
  ##   [names, ops] = g.operations ()
  ##   g.dataType (tensor), g.dims (tensor)
  ##   bytes = g.toGraphDef ()
  ##   g.importGraphDef (bytes, prefix)
  ##       BYTES is an array of uint8.  PREFIX is optional.
  ##   g.delete ()
  ##       Releases it.  Its sessions keep working.
  ##
  ## See also: TF_Session, TF_Model, TF_Tensor.

  properties (Hidden)
    handle = [];
  endproperties

  methods
    function this = TF_Graph (file)
      if (nargin == 1 && isa (file, "runnel_object"))
        this.handle = file;
        return;
      endif
      this.handle = __runnel__ ("TF_Graph");
      if (nargin == 1)
        if (! ischar (file))
          error ("runnel:INVALID_ARGUMENT", "TF_Graph: the file must be a string");
        elseif (isfolder (file))
          error ("runnel:INVALID_ARGUMENT",
                 "TF_Graph: '%s' is a folder; load a SavedModel with TF_Model", file);
        endif
        [stream, message] = fopen (make_absolute_filename (tilde_expand (file)), "rb");
        if (stream < 0)
          error ("runnel:NOT_FOUND", "TF_Graph: cannot read '%s': %s", file, message);
        endif
        bytes = fread (stream, Inf, "*uint8");
        fclose (stream);
        this.importGraphDef (uint8 (bytes));
      endif
    endfunction

    function x = placeholder (this, name, type, dims = NaN)
      x = this.addOperation ("Placeholder", {}, "name", name, "dtype", type, "shape", dims);
    endfunction

    function c = constant (this, value)
      c = __runnel__ ("TF_Graph.constant", this, value);
    endfunction

    function varargout = addOperation (this, op, inputs = {}, varargin)
      [varargout{1:nargout}] = __runnel__ ("TF_Graph.addOperation", this, op, inputs, varargin{:});
    endfunction

    function varargout = gradients (this, y, x)
      [varargout{1:nargout}] = __runnel__ ("TF_Graph.gradients", this, y, x);
    endfunction

    function [names, ops] = operations (this)
      [names, ops] = __runnel__ ("TF_Graph.operations", this);
    endfunction

    function name = dataType (this, tensor)
      name = __runnel__ ("TF_Graph.dataType", this, tensor);
    endfunction

    function d = dims (this, tensor)
      d = __runnel__ ("TF_Graph.dims", this, tensor);
    endfunction

    function bytes = toGraphDef (this)
      bytes = __runnel__ ("TF_Graph.toGraphDef", this);
    endfunction

    function importGraphDef (this, bytes, prefix = "")
      __runnel__ ("TF_Graph.importGraphDef", this, bytes, prefix);
    endfunction

    function delete (this)
      this.handle = [];
    endfunction
  endmethods
endclassdef
