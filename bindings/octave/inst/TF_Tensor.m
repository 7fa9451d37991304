classdef TF_Tensor < handle
  ## t = TF_Tensor (x)
  ## t = TF_Tensor (x, rank)
  ##
  ## A tensor that owns a copy of X: a non-empty numeric, logical or character
  ## array, or a cell array of strings.  It is freed with its last reference.
  ##
  ## The class of X decides the type.  Each row of a character array is one
  ## string.  Unless RANK is given, a scalar has rank 0 and a row has rank 1.
  ##
  ##   t.value ()        the array, with each element where it was
  ##   t.dataType ()     "TF_DOUBLE", "TF_FLOAT", "TF_INT32", "TF_STRING" ...
  ##   t.shape ()        [1, 1] for a scalar, [1, N] for rank 1, else as dims
  ##   t.dims ()         the dimensions, one for each axis
  ##   t.numElements ()  their product
  ##   t.delete ()       frees it now; the other methods then fail, as they do
  ##                     for TF_Tensor ()
  ##
  ## See also: TF_Model, TF_Session, TF_Graph.

  ## Not private: Octave 7 would refuse the constructor and the destructor access
  ## to them when it calls those from a method of another class.
  properties (Hidden)
    handle = [];
    ## How the strings are arranged, if they are the rows of a character array.
    rowLayout = [];
  endproperties

  methods
    function this = TF_Tensor (x, rank)
      if (nargin == 0)
        return;
      elseif (nargin == 2)
        this.handle = __runnel__ ("TF_Tensor", x, rank);
      elseif (isa (x, "runnel_object"))
        this.handle = x;
      else
        this.handle = __runnel__ ("TF_Tensor", x);
      endif
      if (ischar (x))
        this.rowLayout = [rows(x), 1, size(x)(3:end)];
      endif
    endfunction

    function x = value (this)
      x = __runnel__ ("TF_Tensor.value", this);
      if (iscell (x) && ! isempty (this.rowLayout))
        x = cell2mat (reshape (x, this.rowLayout));
      endif
    endfunction

    function name = dataType (this)
      name = __runnel__ ("TF_Tensor.dataType", this);
    endfunction

    function s = shape (this)
      s = __runnel__ ("TF_Tensor.shape", this);
    endfunction

    function d = dims (this)
      d = __runnel__ ("TF_Tensor.dims", this);
    endfunction

    function n = numElements (this)
      n = __runnel__ ("TF_Tensor.numElements", this);
    endfunction

    function disp (this)
      if (isempty (this.handle))
        printf ("  released TF_Tensor\n");
      else
        printf ("  TF_Tensor of %s, [%s]\n", this.dataType (), sprintf ("%d,", this.dims ())(1:end-1));
      endif
    endfunction

    function delete (this)
      this.handle = [];
    endfunction
  endmethods
endclassdef
