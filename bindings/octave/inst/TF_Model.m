classdef TF_Model < handle
  ## m = TF_Model (folder, option, value, ...)
  ##
  ## Loads the SavedModel in FOLDER.
  ##
  ## Options:
  ##   "tags"     a string or a cell array of them; the default is "serve"
  ##   "threads"  the most threads for a run; the default is every core
  ##   "timeout"  seconds after which a run fails; the default is no limit
  ##
  ##   out = m.run (name, value, ...)
  ##       Calls the signature "serving_default", and returns a struct of arrays
  ##       by output name.  The inputs may also be one struct.
  ##   f = m.signature (name)
  ##       A function that calls a signature as run does, and sooner.  Without
  ##       NAME, it is "serving_default".
  ##   m.signatures ()
  ##       A struct of the signatures, each with its inputs and outputs.
  ##   m.graph (), m.session ()
  ##       Its TF_Graph and TF_Session, for running tensors by name.
  ##   m.delete ()
  ##       Releases it.  Its functions, graph and session keep working.
  ##
  ## A value is an array or a TF_Tensor.  An array's numbers are converted to
  ## the input's type; to integers, only if that changes none.  Dimensions of 1
  ## are added or dropped at either end to fit the input's shape, so a 16x16
  ## matrix is a batch of one for an input of [-1, 16, 16].
  ##
  ## See also: TF_Session, TF_Graph, TF_Tensor.

  properties (Hidden)
    handle = [];
  endproperties

  methods
    function this = TF_Model (folder, varargin)
      if (nargin == 0 || ! ischar (folder))
        error ("runnel:INVALID_ARGUMENT", "TF_Model: the folder must be a string");
      endif
      ## Absolute, so that the model still finds its assets after a cd.
      folder = make_absolute_filename (tilde_expand (folder));
      this.handle = __runnel__ ("TF_Model", folder, varargin{:});
    endfunction

    function out = run (this, varargin)
      out = __runnel__ ("TF_Model.run", this, "serving_default", varargin{:});
    endfunction

    function f = signature (this, name = "serving_default")
      model = __runnel__ ("TF_Model.signature", this, name);
      f = @(varargin) __runnel__ ("TF_Model.run", model, name, varargin{:});
    endfunction

    function all = signatures (this)
      all = __runnel__ ("TF_Model.signatures", this);
    endfunction

    function g = graph (this)
      g = TF_Graph (__runnel__ ("TF_Model.graph", this));
    endfunction

    function s = session (this)
      s = TF_Session (__runnel__ ("TF_Model.session", this));
    endfunction

    function delete (this)
      this.handle = [];
    endfunction
  endmethods
endclassdef
