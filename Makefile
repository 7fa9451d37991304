# Each target installs what it needs: Debian packages with apt, Python packages into a virtual environment.

VENV := .venv/test
LINT_VENV := .venv/lint
BENCH_VENV := .venv/bench
PYTHON_VENV := .venv/python
REUSE_OBJECTS := $(CURDIR)/$(PYTHON_VENV)/bin/python;-IS;$(CURDIR)/tools/reuse_objects.py;$(CURDIR)/build;/dev/null

.PHONY: all demo package test lint format docs bench clean

all:
	@tools/install-packages.sh build
	@test -f build/build.ninja || cmake --preset release
	cmake --build --preset release

demo: all
	build/bin/runnel show examples/digits/model
	@echo
	build/bin/read_digit examples/digits/model examples/digits/drawings/*.txt

package: all
	@tools/install-packages.sh package
	cpack --config build/CPackConfig.cmake

test: package $(VENV)/ready
	@tools/install-packages.sh build test ruby
	cmake --preset release -DRUNNEL_TESTS=ON
	cmake --build --preset release
	CUDA_VISIBLE_DEVICES= build/bin/unit_tests --gtest_brief=1
	CUDA_VISIBLE_DEVICES= build/bin/api_tests --gtest_brief=1
	$(VENV)/bin/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: cuda $(LINT_VENV)/ready
	@tools/install-packages.sh build test lint java octave mpi
	cmake --fresh --preset lint $(CUDA_OPTIONS) -DRUNNEL_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(LINT_VENV)/bin/python
	$(call sources,'*.h' '*.cuh' '*.c' '*.cc') | xargs clang-format-19 --dry-run --Werror
	$(LINT_VENV)/bin/ruff check
	$(LINT_VENV)/bin/ruff format --check
	$(LINT_VENV)/bin/mypy
	rubocop --cache false --format quiet
	$(MAKE) -C bindings/java lint
	ninja -C build-lint -t targets all | grep -o '^[^:]*\.pch' | xargs ninja -C build-lint
	$(call sources,'*.c' '*.cc') | xargs -n 1 -P $$(nproc) clang-tidy-22 -p build-lint --quiet

format: $(LINT_VENV)/ready
	@tools/install-packages.sh lint java
	$(call sources,'*.h' '*.cuh' '*.c' '*.cc') | xargs clang-format-19 -i
	$(LINT_VENV)/bin/ruff format
	$(MAKE) -C bindings/java format

.PHONY: ruby
ruby: all
	@tools/install-packages.sh ruby
	ruby bindings/ruby/package/build.rb build build/dist

docs: all $(VENV)/ready
	$(VENV)/bin/python -m tools.list_ops
	$(VENV)/bin/python -m tools.python_names

bench: all $(BENCH_VENV)/ready
	CUDA_VISIBLE_DEVICES= $(BENCH_VENV)/bin/python -m bench $(ARGS)

.PHONY: octave
test: octave
octave: all
	@tools/install-packages.sh octave
	$(MAKE) -C bindings/octave -j $$(nproc)

.PHONY: mpi mpi-demo mpi-bench
test: mpi
mpi:
	@tools/install-packages.sh build mpi
	cmake --preset release -DRUNNEL_MPI=ON
	cmake --build --preset release

mpi-demo: mpi
	mpirun --allow-run-as-root --oversubscribe -n 2 build/bin/examples/data_parallel

mpi-bench: mpi $(VENV)/ready
	cmake --build --preset release --target rank_timer
	$(VENV)/bin/python -m bench.distributed

# CUDA_ROOT may name a toolkit that has cuDNN. By default, NVIDIA's Python packages are installed.
.PHONY: cuda
test: cuda
CUDA_VENV := $(if $(CUDA_ROOT),,.venv/cuda/ready)
CUDA_OPTIONS = -DRUNNEL_CUDA=ON \
  -DRUNNEL_CUDA_ROOT=$(or $(CUDA_ROOT),$$(echo $(CURDIR)/.venv/cuda/lib/*/site-packages/nvidia))
cuda: $(CUDA_VENV)
	@tools/install-packages.sh build
	cmake --preset release $(CUDA_OPTIONS)
	cmake --build --preset release

.PHONY: fuzz
fuzz: $(VENV)/ready
	@tools/install-packages.sh build test fuzz
	cmake --preset fuzz
	cmake --build --preset fuzz
	PYTHONPATH=. $(VENV)/bin/python tests/fuzzing.py $(ARGS)

# The wheel has a build of its own, which takes the runtime's objects from the main one.
.PHONY: python
test: python
python: all $(PYTHON_VENV)/ready
	rm -f build/dist/*.whl
	$(PYTHON_VENV)/bin/pip wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps \
	  --wheel-dir build/dist --config-settings build-dir=build/python \
	  --config-settings 'cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=$(REUSE_OBJECTS)' .

.PHONY: java junit
test: java junit
java: all
	@tools/install-packages.sh java
	$(MAKE) -C bindings/java
junit: java
	$(MAKE) -C bindings/java junit

clean:
	rm -rf build build-*

sources = git ls-files --cached --others --exclude-standard $(1)

.venv/%/ready: requirements/%.txt
	@tools/install-packages.sh python
	python3 -m venv .venv/$*
	.venv/$*/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
