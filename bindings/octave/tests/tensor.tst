%!test
%! types = {"double", "TF_DOUBLE"; "single", "TF_FLOAT"; "logical", "TF_BOOL";
%!          "int8", "TF_INT8"; "int16", "TF_INT16"; "int32", "TF_INT32"; "int64", "TF_INT64";
%!          "uint8", "TF_UINT8"; "uint16", "TF_UINT16"; "uint32", "TF_UINT32";
%!          "uint64", "TF_UINT64"; @(x) x + i, "TF_COMPLEX128"; @(x) single (x + i), "TF_COMPLEX64";
%!          @(x) char (x + 32), "TF_STRING"};
%! sizes = {[1 1], [1 5], [5 1], [2 3], [2 3 4], [1 1 4], [1 3 2], [3 1 2], [2 1 3 1 2], ...
%!          [67 129], 2 * ones(1, 10)};
%! for type = types'
%!   for s = sizes
%!     x = feval (type{1}, reshape (mod (1:prod (s{1}), 89), s{1}));
%!     t = TF_Tensor (x);
%!     assert (t.dataType (), type{2});
%!     assert (class (t.value ()), class (x));
%!     assert (isequal (t.value (), x));
%!   endfor
%! endfor

%!assert (TF_Tensor (1.5).dataType (), "TF_DOUBLE")
%!assert (TF_Tensor (intmax ("int64") - 1).value (), intmax ("int64") - 1)
%!assert (TF_Tensor ([NaN, -Inf]).value (), [NaN, -Inf])

## Arrays that Octave stores in other ways.
%!test
%! for x = {1:4, eye(3), eye(3)(:, [2 3 1]), sparse([1 0; 2 3]), sparse([true false]), find([0 1 1])}
%!   assert (TF_Tensor (x{1}).value (), full (x{1}));
%! endfor

%!assert (TF_Tensor (1).shape (), [1 1])
%!assert (TF_Tensor (1).dims (), zeros (1, 0))
%!assert (TF_Tensor (1:4).shape (), [1 4])
%!assert (TF_Tensor (1:4).dims (), 4)
%!assert (TF_Tensor ((1:4)').shape (), [4 1])
%!assert (TF_Tensor (ones (2, 3, 4)).shape (), [2 3 4])
%!assert (TF_Tensor (ones (2, 3, 4)).numElements (), 24)
%!assert (TF_Tensor (1:4, 2).dims (), [1 4])
%!assert (TF_Tensor ((1:4)', 1).dims (), 4)
%!assert (TF_Tensor (ones (2, 3), 4).dims (), [2 3 1 1])
%!assert (evalc ("disp (TF_Tensor (ones (2, 3)))"), "  TF_Tensor of TF_DOUBLE, [2,3]\n")

%!test
%! for x = {"a\0b ", "héllo", repmat("long", 1, 99), {"a"}, {"a", "", "c"; "dd", "e", "f"}}
%!   assert (TF_Tensor (x{1}).value (), x{1});
%! endfor
%!assert (TF_Tensor ("word").numElements (), 1)
%!assert (TF_Tensor (["ab"; "cd"; "ef"]).numElements (), 3)

## It owns a copy, and a second variable is a second reference.
%!test
%! x = [1 2 3];
%! t = TF_Tensor (x);
%! x(1) = 9;
%! u = t;
%! clear t;
%! assert (u.value (), [1 2 3]);
%! t = u;
%! u.delete ();
%! u.delete ();
%! fail ("t.value ()", '^TF_Tensor.value: the Tensor has already been released\.$');

%!test
%! for name = {"value", "dataType", "shape", "dims", "numElements"}
%!   fail ([name{1} " (TF_Tensor ())"], ["TF_Tensor." name{1} ": the Tensor has already been"]);
%! endfor

%!error <must not be empty> TF_Tensor ([])
%!error <must not be empty> TF_Tensor ("")
%!error <got a struct> TF_Tensor (struct ("a", 1))
%!error <got a function_handle> TF_Tensor (@sin)
%!error <must be a string> TF_Tensor ({1})
%!error <expected a Tensor> TF_Tensor (TF_Graph ())
%!error <expected a Tensor> TF_Tensor (containers.Map ("a", 1))
%!error <a 2x3 array cannot have rank 1> TF_Tensor (ones (2, 3), 1)
%!error <from 0 to 254> TF_Tensor (1, -1)
%!error <whole numbers> TF_Tensor (1, 0.5)

## The help of each class names each of its methods.
%!test
%! for class = {"TF_Tensor", "TF_Graph", "TF_Session", "TF_Model"}
%!   text = evalc (["help " class{1}]);
%!   for name = setdiff (methods (class{1}), {"disp"})(:)'
%!     assert (! isempty (strfind (text, [name{1} " ("])), name{1});
%!   endfor
%! endfor
