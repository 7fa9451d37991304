%!function mb = resident ()
%!  mb = str2double (regexp (fileread ("/proc/self/status"), 'VmRSS:\s*(\d+)', "tokens"){1}) / 1024;
%!endfunction

## Megabytes gained over COUNT calls, once warm.
%!function mb = growth (f, count)
%!  for k = 1:count / 10
%!    f ();
%!  endfor
%!  before = resident ();
%!  for k = 1:count
%!    f ();
%!  endfor
%!  mb = resident () - before;
%!endfunction

%!function refused (f)
%!  try f (); end
%!endfunction

%!assert (growth (@() TF_Tensor (ones (8)).value (), 100000) < 2)
%!assert (growth (@() TF_Tensor ({blanks(500), "a"; "b", "c"}).value (), 10000) < 2)
%!assert (growth (@() TF_Session (TF_Graph ()), 10000) < 2)
%!assert (growth (@() TF_Model ("model"), 300) < 2)
%!test
%! [f, x] = deal (TF_Model ("model").signature (), ones (100, 3));
%! assert (growth (@() f ("x", x, "n", 1), 20000) < 2);
%! assert (growth (@() refused (@() f ("x", x, "n", "text")), 5000) < 2);

%!test
%! t = TF_Tensor (ones (1, 1e7));
%! before = resident ();
%! clear t;
%! assert (before - resident () > 70);
