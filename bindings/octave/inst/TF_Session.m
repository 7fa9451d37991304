classdef TF_Session < handle
  ## s = TF_Session (graph, option, value, ...)
  ##
  ## Runs a TF_Graph, nodes that are added later too, and holds its variables.
  ##
  ## Options:
  ##   "threads"  the most threads for a run; the default is every core
  ##   "timeout"  seconds after which a run fails; the default is no limit
  ##
  ##   [y, ...] = s.run (fetches, name, value, ...)
  ##       Returns an array for each tensor in FETCHES, which is a name or a
  ##       cell array of names.  "^node" runs a node, and returns nothing.  The
  ##       feeds are names and values in turn, or one struct.  They are fitted
  ##       to the graph as a model's inputs are; see TF_Model.
  ##   [t, ...] = s.runTensors (fetches, name, value, ...)
  ##       The same, but returns each as a TF_Tensor, to feed without a copy.
  ##   s.saveCheckpoint (prefix), s.restoreCheckpoint (prefix)
  ##       Write and read all variables, under the names of their nodes.
  ##   s.delete ()
  ##       Releases it.
  ##
  ## See also: TF_Graph, TF_Model, TF_Tensor.

  properties (Hidden)
    handle = [];
  endproperties

  methods
    function this = TF_Session (graph, varargin)
      if (nargin == 0)
        error ("runnel:INVALID_ARGUMENT", "TF_Session: expected a Graph");
      endif
      this.handle = __runnel__ ("TF_Session", graph, varargin{:});
    endfunction

    function varargout = run (this, fetches, varargin)
      [varargout{1:nargout}] = __runnel__ ("TF_Session.run", this, fetches, varargin{:});
    endfunction

    function varargout = runTensors (this, fetches, varargin)
      [handles{1:nargout}] = __runnel__ ("TF_Session.runTensors", this, fetches, varargin{:});
      varargout = cellfun (@TF_Tensor, handles, "UniformOutput", false);
    endfunction

    function saveCheckpoint (this, prefix)
      __runnel__ ("TF_Session.saveCheckpoint", this, tilde_expand (prefix));
    endfunction

    function restoreCheckpoint (this, prefix)
      __runnel__ ("TF_Session.restoreCheckpoint", this, tilde_expand (prefix));
    endfunction

    function delete (this)
      this.handle = [];
    endfunction
  endmethods
endclassdef
