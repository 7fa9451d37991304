## Prints the times that bench/octave.py reports, in seconds, as JSON.
1;

## The median of several samples of COUNT turns of CODE, which sees VALUE.
function time = seconds (code, value, count)
  loop = sprintf ("tic; for k = 1:%d, %s; end; samples(end + 1) = toc;", count, code);
  samples = [];
  for sample = 1:5
    eval (loop);
  endfor
  time = median (samples) / count;
endfunction

model = TF_Model (getenv ("MODEL"));
x = single (1:4);
times.calls.("model.run") = seconds ('y = value{1}.run ("x", value{2})', {model, x}, 2000);
times.calls.("model.signature ()") = seconds ('y = value{1} ("x", value{2})', {model.signature(), x}, 2000);

arrays = {"single", [1 25e6]; "single", [5000 5000]; "double", [250 200 250]; "uint8", [5800 5750 3]};
for array = arrays'
  x = ones (array{2}, array{1});
  times.transfers.([array{1} " " mat2str(array{2})]) = [
    seconds("y = value; y(1) = 0; y = []", x, 1)
    seconds("TF_Tensor (value)", x, 1)
    seconds("y = value.value (); y = []", TF_Tensor(x), 1)];
endfor
disp (jsonencode (times));
