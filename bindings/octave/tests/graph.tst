%!shared g, s, x
%! g = TF_Graph ();
%! s = TF_Session (g, "threads", 1);
%! x = g.placeholder ("x", "double");

## The runtime sees each element under the subscripts that it has in Octave.
%!test
%! a = reshape (1:24, 2, 3, 4);
%! flat = g.addOperation ("Reshape", {x, g.constant(TF_Tensor (int32 (-1), 1))});
%! assert (s.run (flat, x, a), permute (a, [3 2 1])(:)');
%! rows = g.addOperation ("Reshape", {x, g.constant(int32 ([2 3]))});
%! assert (s.run (rows, x, 1:6), [1 2 3; 4 5 6]);
%! words = g.addOperation ("Reshape", {g.constant({"a", "b", "c", "d"}), g.constant(int32 ([2 2]))});
%! assert (s.run (words), {"a", "b"; "c", "d"});

%!test
%! [a, b] = deal (magic (4)(:, 1:3), magic (3));
%! assert (s.run (g.addOperation ("MatMul", {x, g.constant(b)}, "transpose_b", true), x, a), a * b');

## Lists of inputs and of outputs, and each kind of attribute.
%!test
%! [a, b] = g.addOperation ("Unpack", {x}, "num", 2, "name", "parts");
%! assert ({a, b}, {"parts:0", "parts:1"});
%! [total, second] = s.run ({g.addOperation("AddN", {{a, b}}), b}, struct ("x", [1 2; 3 4]));
%! assert ({total, second}, {[4 6], [3 4]});
%!assert (s.run (g.addOperation ("LeakyRelu", {x}, "alpha", 0.5), x, [-2 2]), [-1 2])
%!assert (s.run (g.addOperation ("Bucketize", {x}, "boundaries", [1 5]), x, [0 2 7]), int32 (0:2))
%!assert (s.run (g.addOperation ("Squeeze", {x}, "squeeze_dims", 1), x, [1; 2]), [1 2])
%!assert (s.run (g.addOperation ("Cast", {x}, "DstT", "TF_INT8"), x, 3), int8 (3))
%!assert (s.run (g.addOperation ("StringJoin", {{g.constant("a"), g.constant("b")}}, "separator", "-")),
%!        "a-b")
%!test
%! dense = g.addOperation ("ParseSingleExample", {g.constant(""), {g.constant(single ([4 5]))}},
%!                         "num_sparse", 0, "sparse_keys", {}, "sparse_types", {},
%!                         "dense_keys", {"k"}, "dense_shapes", {2});
%! assert (s.run (dense), single ([4 5]));

%!test
%! for empty = {[], zeros(0, 3), zeros(1, 0), zeros(2, 0, 3)}
%!   assert (s.run (g.addOperation ("Neg", {x}), x, empty{1}), empty{1});
%! endfor
%! assert (s.run (g.constant ({})), {});
%! assert (s.run (g.constant ("")), "");

## How an array is fitted to a placeholder.
%!test
%! cases = {[-1 3], [1 3], [1 3];  [-1 1], [1 4], [4 1];  [-1 -1], [1 4], [1 4];  -1, [4 1], 4;
%!          -1, [1 1], 1;  -1, [0 0], 0;  [-1 2 3], [2 3], [1 2 3];  [-1 2 3 1], [2 3], [1 2 3 1];
%!          [-1 -1 -1], [2 3], [2 3 1];  [-1 -1 -1], [1 4], [1 4 1];  NaN, [1 4], 4};
%! for k = 1:rows (cases)
%!   p = g.placeholder (sprintf ("fit%d", k), "TF_FLOAT", cases{k, 1});
%!   assert (g.dims (p), cases{k, 1});
%!   assert (s.runTensors (p, p, ones (cases{k, 2})).dims (), cases{k, 3});
%! endfor

%!test
%! for type = {"TF_HALF", "TF_BFLOAT16"}
%!   p = g.placeholder (type{1}, type{1});
%!   assert (g.dataType (p), type{1});
%!   assert (s.run (p, p, [1.5 2; 3 4]), single ([1.5 2; 3 4]));
%! endfor
%! p = g.placeholder ("quantized", "TF_QINT8");
%! assert (s.run (p, p, [1 2; 3 4]), int8 ([1 2; 3 4]));
%! p = g.placeholder ("flag", "logical");
%! assert (s.run (p, p, [0 1]), [false true]);
%! fail ("s.run (p, p, 2)", "values that TF_BOOL cannot hold");

%!test
%! y = g.addOperation ("Square", {x});
%! t = s.runTensors (y, x, TF_Tensor ([1 2; 3 4]));
%! assert (s.run (y, x, t), [1 16; 81 256]);
%! assert (s.run (g.gradients (y, x), x, [1 2]), [2 4]);
%! t.delete ();
%! fail ("s.run (y, x, t)", "the input 'x:0': the Tensor has already been released");

%!test
%! h = TF_Graph ();
%! w = h.addOperation ("VarHandleOp", {}, "name", "w", "dtype", "double", "shape", 2);
%! init = h.addOperation ("AssignVariableOp", {w, h.constant([1 2])});
%! assert (init, "^AssignVariableOp");
%! [first, second, prefix] = deal (TF_Session (h), TF_Session (h), fullfile (pwd, "checkpoint"));
%! assert (first.run (h.addOperation ("ReadVariableOp", {w, init}, "dtype", "double")), [1 2]);
%! first.run (init);
%! first.saveCheckpoint (prefix);
%! read = h.addOperation ("ReadVariableOp", {w}, "dtype", "double");
%! h.delete ();
%! fail ("h.operations ()", "TF_Graph.operations: the Graph has already been released");
%! fail ("TF_Session (h)", "the Graph has already been released");
%! second.restoreCheckpoint (prefix);
%! assert (second.run (read), [1 2]);
%! fail ("second.run (w)", "no array for a TF_RESOURCE");
%! second.delete ();
%! second.delete ();
%! fail ("second.run (read)", "TF_Session.run: the Session has already been released");

%!test
%! h = TF_Graph ();
%! h.addOperation ("Mul", {h.constant(2), h.addOperation("Neg", {h.constant(3)})});
%! file = fopen ("graph.pb", "wb");
%! fwrite (file, h.toGraphDef ());
%! fclose (file);
%! [names, ops] = TF_Graph ("graph.pb").operations ();
%! assert ({names, ops}, {{"Const", "Const_1", "Neg", "Mul"}, {"Const", "Const", "Neg", "Mul"}});
%! g.importGraphDef (h.toGraphDef (), "copy");
%! assert (s.run ("copy/Mul"), -6);

%!test
%! y = x;
%! for k = 1:200
%!   y = g.addOperation ("MatMul", {y, x});
%! endfor
%! hurried = TF_Session (g, "timeout", 0.001);
%! try hurried.run (y, x, eye (400)); catch failure; end
%! assert (failure.identifier, "runnel:DEADLINE_EXCEEDED");

%!error id=runnel:NOT_FOUND s.run ("absent")
%!error <no node '%s'> s.run ("%s")
%!error <not a tensor's name> s.run ("x:y")
%!error id=runnel:OUT_OF_RANGE s.run (x, "x:7", 1)
%!error id=runnel:INVALID_ARGUMENT s.run (x)
%!error <in pairs> s.run (x, x)
%!error <given twice> s.run (x, x, 1, x, 2)
%!error <cannot convert TF_COMPLEX128 to TF_DOUBLE> s.run (x, x, i)
%!error <Nonesuch> g.addOperation ("Nonesuch")
%!error <colour> g.addOperation ("Neg", {x}, "colour", 1)
%!error <takes one value> g.addOperation ("Unpack", {x}, "num", [1 2])
%!error <names a tensor> g.addOperation ("Neg", {1})
%!error <neither a dtype> g.placeholder ("p", "real")
%!error id=runnel:INVALID_ARGUMENT g.addOperation ("MatMul", {g.constant([1; 2]), g.constant([1; 2])})
%!error id=runnel:INVALID_ARGUMENT g.importGraphDef (uint8 ("not a graph"))
%!error <cannot read 'absent.pb'> TF_Graph ("absent.pb")
%!error <load a SavedModel with TF_Model> TF_Graph ("model")
%!error <expected a Graph> TF_Session (TF_Tensor (1))
%!error <expected a Graph> TF_Session ([])
%!error <no output 9 of 'x'> g.dataType ("x:9")
%!error <no option 'tags'> TF_Session (g, "tags", "serve")
