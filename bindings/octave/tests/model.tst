## tests/test_octave.py saves "model" with TensorFlow.
%!shared m
%! m = TF_Model ("model", "tags", {"serve"}, "threads", 1, "timeout", Inf);

%!test
%! expected = struct ("next", int32 (5), "scaled", single ([2 4 6; 8 10 12]));
%! x = [1 2 3; 4 5 6];
%! assert (m.run ("x", x, "n", 4), expected);
%! assert (m.run (struct ("n", uint8 (4), "x", single (x))), expected);
%! assert (m.run ("x", TF_Tensor (single (x)), "n", TF_Tensor (int32 (4))), expected);
%! assert (class (m.run ("x", x, "n", 4).scaled), "single");
%!assert (m.run ("x", TF_Tensor (single (1:3)), "n", true).scaled, single ([2 4 6]))
%!assert (m.run ("x", zeros (0, 3), "n", 0).scaled, zeros (0, 3, "single"))

%!test
%! f = m.signature ("words");
%! assert (f ("text", {"ab", "", "é"}), struct ("length", int32 ([2 0 2]), "upper", {{"AB", "", "é"}}));
%! assert (f ("text", "one").upper, {"ONE"});
%! assert (f ("text", ["ab"; "cd"]).upper, {"AB", "CD"});
%! assert (f ("text", {}).upper, cell (1, 0));

%!test
%! signature = m.signatures ().serving_default;
%! assert (signature.inputs.x,
%!         struct ("tensor", "serving_default_x:0", "dataType", "TF_FLOAT", "dims", [-1 3]));
%! assert (m.graph ().dataType (signature.outputs.next.tensor), "TF_INT32");
%! assert (m.session ().run (signature.outputs.next.tensor, signature.inputs.n.tensor, 1,
%!                           signature.inputs.x.tensor, 1:3), int32 (2));

%!test
%! other = TF_Model ("model");
%! f = other.signature ();
%! other.delete ();
%! other.delete ();
%! for name = {"run", "signature", "signatures", "graph", "session"}
%!   fail ([name{1} " (other)"], ["TF_Model." name{1} ": the Model has already been released"]);
%! endfor
%! assert (f ("x", 1:3, "n", 1).next, int32 (2));

%!error <the input 'n' is missing> m.run ("x", 1:3)
%!error <no input 'y'; the signature has: n x> m.run ("y", 1)
%!error <the input 'n': it has values that TF_INT32 cannot hold> m.run ("x", 1:3, "n", 1.5)
%!error <cannot hold> m.run ("x", 1:3, "n", 2^31)
%!error <cannot hold> m.run ("x", 1:3, "n", single (2^31))
%!error <cannot hold> m.run ("x", 1:3, "n", NaN)
%!error id=runnel:INVALID_ARGUMENT m.run ("x", "abc", "n", 1)
%!error id=runnel:INVALID_ARGUMENT m.run ("x", TF_Tensor (1:3), "n", 1)
%!error <cannot convert TF_DOUBLE to TF_STRING> m.signature ("words") ("text", 1)
%!error <sparse or composite> m.signature ("sparse") ("x", [1 0])
%!error id=runnel:NOT_FOUND m.signature ("absent")
%!error id=runnel:NOT_FOUND TF_Model ("absent")
%!error id=runnel:NOT_FOUND TF_Model ("model", "tags", "train")
%!error <must be a string> TF_Model (1)
%!error <positive number> TF_Model ("model", "timeout", 0)
