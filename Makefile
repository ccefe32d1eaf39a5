# Each target installs what it needs: Debian packages, and the rest into .venv/ and build/.
PYTHON ?= python3
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

BIN := .venv/bin
WHEEL_PYTHONS := 3.11 3.12 3.13
KIT_PYTHON := 3.12
PYTEST := $(BIN)/pytest --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile --no-loadscope-reorder
# LLVM is installed only where no release that will do is, and LLVM_CONFIG names none.
LLVM := $(shell LLVM_CONFIG="$(LLVM_CONFIG)" tools/find-llvm 2>/dev/null)
# On AArch64, g++ itself is the compiler for AArch64.
AARCH64_COMPILER := $(if $(filter aarch64,$(shell uname -m)),g++,g++-aarch64-linux-gnu)
BUILD_PACKAGES := cmake g++ $(AARCH64_COMPILER) libfmt-dev libxxhash-dev libzstd-dev ninja-build \
                  nlohmann-json3-dev zlib1g-dev $(if $(LLVM)$(LLVM_CONFIG),,llvm-dev)
TEST_PACKAGES := libeigen3-dev libgmock-dev libgtest-dev libxtensor-dev
LINT_PACKAGES := clang-format-14 clang-tidy-14 libclang-14-dev llvm-14-dev
CPP_FILES := $(shell find examples include src tests tools -name '*.[ch]pp' -o -name '*.h' | sort)
SOURCES := CMakeLists.txt pyproject.toml $(wildcard cmake/*) $(shell find include src) \
           $(shell find python -name '*.py' -o -name '*.json')
# The Python tests of these names, in whichever folder each is.
test-files = $(foreach name,$(1),$(or $(wildcard tests/python/*/test_$(name).py),test_$(name).py))
# The tests that run kernels, which run again under each lower instruction set.
KERNEL_TESTS := $(call test-files,complex division layouts math narrow_floats op_kernels \
                  random_formulas)
# Those that a processor or its page size can affect, and that are not too slow under an emulator.
# PyTorch 2.9 turns what overflows a float8 into NaN, so its ties are left out.
EMULATED_TESTS := $(KERNEL_TESTS) -k 'not promotion and not compiles and not tie_in_tensors' \
                  $(call test-files,instruction_sets memory overlap stages scalars)
LOWER_ISAS = $(shell $(BIN)/python -c 'from lanewise import _core; \
  print(*[isa for isa, runs in _core.isa_table().items() if runs][1:])')

.PHONY: demo docs test lint bench build install runtime format sweep opinfo models dist fuzz accuracy \
        test-versions \
        ops coefficients clean test-python test-cpp test-races test-install test-dist test-aarch64 \
        wheel gpu gpu-kit test-gpu-kit test-cuda npu test-ascend cuda-tests build-packages test-packages
.PHONY: test-kernels test-llvm test-aarch64-bundle test-aarch64-python
.NOTPARALLEL:

demo: build .venv/peers.stamp
	$(BIN)/python examples/demo.py

test: test-cpp test-races test-install test-python test-cuda test-ascend

bench: build .venv/peers.stamp .venv/models.stamp .venv/engines.stamp
	$(BIN)/python -m bench $(ARGS)

lint: docs build .venv/checks.stamp .venv/cuda.stamp
	@tools/need-packages $(LINT_PACKAGES) $(TEST_PACKAGES)
	@clang-format-14 --dry-run -Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/tidy.py --jobs $(JOBS)

# The manual as a site, in build/docs/. A broken link or anchor fails it.
docs: .venv/docs.stamp
	$(BIN)/mkdocs build --strict

format: .venv/checks.stamp
	@tools/need-packages $(LINT_PACKAGES)
	@clang-format-14 -i $(CPP_FILES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# The package, importable from .venv/bin/python, with its bridge to PyTorch.
build: .venv/lanewise.stamp

# The C++ library, its headers and its CMake package. It needs no Python.
install: | build-packages
	cmake -S . -B build/library -G Ninja
	cmake --build build/library -j $(JOBS)
	cmake --install build/library --prefix "$(PREFIX)" --strip

# The library that runs bundles, and has no compiler. It needs no LLVM.
runtime:
	@tools/need-packages cmake g++ libfmt-dev libxxhash-dev ninja-build nlohmann-json3-dev
	cmake -S . -B build/runtime -G Ninja -DLANEWISE_LLVM=OFF
	cmake --build build/runtime -j $(JOBS)
	cmake --install build/runtime --prefix "$(PREFIX)" --strip

test-python: build .venv/checks.stamp .venv/cuda.stamp .venv/models.stamp .venv/engines.stamp
	$(PYTEST)
	for isa in $(LOWER_ISAS); do echo "Again with $$isa"; \
	  LANEWISE_ISA=$$isa $(PYTEST) $(KERNEL_TESTS) -k 'not promotion and not compiles' || exit; done

test-cpp test-races test-install test-aarch64-bundle: export LANEWISE_CACHE_BYTES := 0

test-cpp: build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) \
	  --target unit_tests launcher_tests binder_test allocation_test
	ctest --test-dir build/sanitize -j $(JOBS) -LE ascend --output-on-failure

# Tests and times the CUDA back end on this machine's GPU, and writes build/gpu-report.md.
gpu: cuda-tests
	$(BIN)/python tests/cuda/prove.py $(ARGS)

# The same as a folder for a host that is offline: build/gpu-kit/, whose `run` starts it.
gpu-kit: export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
gpu-kit: build/kit-builder/stamp .venv/dist.stamp .venv/cuda.stamp | test-packages
	rm -rf build/gpu-kit
	tools/build-wheel build/kit-builder build/kit build/gpu-kit/wheels \
	  --config-settings=cmake.define.LANEWISE_GPU_KIT=ON
	cmake --build build/kit --target gpu_tests
	build/kit-builder/bin/pip download -q --no-deps -d build/gpu-kit/wheels \
	  -c requirements/checks.txt -c requirements/gpu-kit.txt execnet pytest-xdist
	build/kit-builder/bin/pip download -q --no-deps -d build/gpu-kit/wheels \
	  -c requirements/build.txt cloudpickle tqdm
	cp --parents README.md pyproject.toml bench/*.py docs/*.md tests/conftest.py tests/cuda/*.py \
	  tests/cuda/*/*.py tests/python/helpers/*.py build/gpu-kit
	cp tests/cuda/kit/run build/kit/tests/cuda/kit/gpu_tests build/gpu-kit
	@size=$$(du -sm build/gpu-kit | cut -f1); echo "build/gpu-kit has $$size MiB"; [ $$size -le 55 ]

# Rehearses the kit against the fake driver, in an environment that has only what such a host has.
test-gpu-kit: gpu-kit build/gpu-host/stamp .venv/checks.stamp build/sanitize/build.ninja
	cmake build/sanitize
	cmake --build build/sanitize -j $(JOBS) --target fake_for_python stand_in_for_kit
	$(BIN)/pytest tests/cuda/kit $(ARGS)

build/gpu-host/stamp: requirements/gpu-kit.txt
	python=$$(tools/find-python $(KIT_PYTHON)) && "$$python" -m venv $(@D)
	$(@D)/bin/pip install -q -c $< torch numpy pytest
	@touch $@

# The same against a fake driver, with no GPU.
test-cuda: cuda-tests
	cmake --build build/sanitize -j $(JOBS) --target fake_for_python fake_sanitized stand_in
	$(BIN)/python tests/cuda/prove.py --fake build/sanitize/tests/cuda --report build/fake-gpu-report.md

cuda-tests: build .venv/checks.stamp build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) --target launcher_tests cuda_tests

# Tests, probes and times the Ascend back end on this machine's NPU, and writes build/npu-report.md.
npu: build .venv/checks.stamp
	$(BIN)/python tests/ascend/prove.py $(ARGS)

# The same against a fake ACL, after the C++ tests that need that or the model of Ascend C.
test-ascend: build .venv/checks.stamp build/torch-npu/stamp build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) --target launcher_tests ascend_tests fake_cann npu_stand_in
	ctest --test-dir build/sanitize -j $(JOBS) -L ascend --no-tests=error --output-on-failure
	$(BIN)/python tests/ascend/prove.py --fake --report build/fake-npu-report.md

# GCC 12's ThreadSanitizer cannot start under the address randomisation of newer kernels.
test-races: build/races/build.ninja
	cmake --build build/races -j $(JOBS) --target launcher_tests
	$$(setarch -R true 2>/dev/null && echo setarch -R) \
	  ctest --test-dir build/races -R launcher_tests --output-on-failure

test-install: build
	rm -rf build/installed build/example
	cmake --build build/release -j $(JOBS) --target lanewise lanewise_runtime lanewise_binder
	cmake --install build/release --component library --prefix build/installed >/dev/null
	! nm -DC --defined-only build/installed/lib*/liblanewise.so | grep -E ' (LLVM|llvm::)'
	cmake -S examples/cpp -B build/example -G Ninja -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed"
	cmake --build build/example
	for example in axpy decay steps binder_alone; do build/example/$$example || exit; done
	LANEWISE_RECORD=build/example/service.jsonl build/example/service_to_record
	$(BIN)/lanewise precompile build/example/service.jsonl -o build/example/service.lwb
	build/example/service build/example/service.lwb
	build/example/service 2>&1 | grep 'this runtime has no compiler'

# Builds with each of these releases of LLVM in turn, and tests its kernels. The usual build, which
# comes last, then runs a bundle from each.
test-llvm: RELEASES ?= 14 19 22
test-llvm:
	@tools/need-packages $(RELEASES:%=llvm-%-dev)
	rm -rf build/llvm && mkdir -p build/llvm
	for release in $(RELEASES); do $(MAKE) test-kernels LLVM_CONFIG=llvm-config-$$release && \
	  $(BIN)/lanewise precompile tests/data/record-1.jsonl -o build/llvm/$$release.lwb || exit; done
	$(MAKE) build
	for bundle in build/llvm/*.lwb; do \
	  LANEWISE_BUNDLE=$$bundle LANEWISE_STRICT=1 $(BIN)/python tests/python/helpers/workload.py 50 30 || exit; done

# The tests that depend on the release of LLVM, after a check that the build has the chosen one.
test-kernels: build .venv/checks.stamp
	$(BIN)/lanewise doctor | grep -F "with LLVM $$($$(tools/find-llvm) --version)"
	SWEEP_EXAMPLES=1 $(PYTEST) $(call test-files,instruction_sets frameworks)
	for isa in "" $(LOWER_ISAS); do echo "With $${isa:-the best instruction set}"; \
	  LANEWISE_ISA=$$isa $(PYTEST) $(KERNEL_TESTS) -k 'not promotion and not compiles' || exit; done

test-aarch64: test-aarch64-bundle test-aarch64-python

# Records each op here, and runs its bundle on the AArch64 runtime, under an emulator.
test-aarch64-bundle: build
	@tools/need-packages $(AARCH64_COMPILER) qemu-user
	cmake -S . -B build/aarch64 -G Ninja --toolchain cmake/aarch64.cmake -DLANEWISE_LLVM=OFF
	cmake --build build/aarch64 -j $(JOBS) --target lanewise_runtime every_op
	cmake --build build/release -j $(JOBS) --target every_op
	rm -f build/aarch64/ops.jsonl
	LANEWISE_RECORD=build/aarch64/ops.jsonl build/release/tests/cpp/aarch64/every_op
	$(BIN)/lanewise precompile build/aarch64/ops.jsonl -o build/aarch64/ops.lwb --target aarch64
	LANEWISE_BUNDLE=build/aarch64/ops.lwb qemu-aarch64 -L /usr/aarch64-linux-gnu \
	  build/aarch64/tests/cpp/aarch64/every_op more-layouts

# Cross-compiles the package for Debian's arm64 Python, and tests it under an emulator.
# Its pages are of 64 KiB, as on many servers.
test-aarch64-python: export QEMU_PAGESIZE := 65536
test-aarch64-python: ARGS ?= $(EMULATED_TESTS)
test-aarch64-python: build/arm64/lanewise.stamp
	build/arm64/bin/python -m lanewise doctor
	build/arm64/bin/python -m pytest $(ARGS)

# Installs the wheel, the source package and this commit, each into a new environment.
test-dist: dist .venv/checks.stamp
	$(BIN)/pytest tests/packages/test_packages.py $(ARGS)

# The wheel under the oldest PyTorch, the newest and some between, each kept in build/versions/.
test-versions: wheel .venv/checks.stamp build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) --target fake_cann
	$(BIN)/pytest tests/packages/test_versions.py $(ARGS)

fuzz: SECONDS ?= 300
fuzz:
	@tools/need-packages clang-14 cmake libclang-rt-14-dev libfmt-dev libxxhash-dev ninja-build \
	  nlohmann-json3-dev
	cmake -S . -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-14 -DLANEWISE_LLVM=OFF \
	  -DCMAKE_CXX_FLAGS_RELEASE="-O1 -g1" -DLANEWISE_SANITIZE=fuzzer-no-link,address,undefined
	cmake --build build/fuzz -j $(JOBS) --target fuzzer
	mkdir -p build/fuzz/corpus
	cd build/fuzz && tests/cpp/fuzz/fuzzer -max_total_time=$(SECONDS) -timeout=10 -len_control=0 \
	  -dict=corpus.words corpus

# The tests, with each case of which CI takes a sample, and many more random ones.
sweep: export SWEEP_EXAMPLES ?= 3000
sweep: test

# Every input that PyTorch's OpInfo database has for its unary and binary ops.
opinfo: build .venv/checks.stamp
	$(BIN)/python tests/python/helpers/opinfo.py $(ARGS)
	$(if $(ARGS),,$(BIN)/python tests/python/helpers/opinfo_rows.py)

# The tests of whole models, with their published weights, which it downloads.
models: build .venv/checks.stamp .venv/models.stamp
	PRETRAINED=1 $(BIN)/pytest tests/python/pytorch/test_models.py

# A wheel for the Python of .venv, which holds the bridge to the PyTorch of requirements/build.txt.
wheel: build .venv/dist.stamp
	rm -rf dist
	tools/build-wheel .venv build/release dist

# The source package, and such a wheel for each Python.
dist: wheel
	$(BIN)/python -m build -q --sdist --no-isolation
	for python in $(WHEEL_PYTHONS); do \
	  [ -e $(BIN)/python$$python ] && continue; \
	  $(MAKE) build/builder-$$python/stamp && \
	  tools/build-wheel build/builder-$$python build/wheel-$$python dist || exit; done

# These environments only build, so they have PyTorch without the packages that it needs to run.
define make-builder
	python=$$(tools/find-python $(1)) && "$$python" -m venv --clear $(@D)
	$(@D)/bin/pip install -q -c requirements/build.txt nanobind numpy scikit-build-core
	$(@D)/bin/pip install -q --no-deps --no-compile -c $(2) torch
	@touch $@
endef
build/builder-%/stamp: requirements/build.txt
	$(call make-builder,$*,requirements/build.txt)
build/kit-builder/stamp: requirements/build.txt requirements/gpu-kit.txt
	$(call make-builder,$(KIT_PYTHON),requirements/gpu-kit.txt)

accuracy: build .venv/checks.stamp
	$(BIN)/python tools/measure_accuracy.py
	$(BIN)/python tools/measure_special.py
	$(BIN)/python tools/measure_reductions.py

ops: build
	$(BIN)/python tools/generate_ops.py
	$(BIN)/python tools/generate_reference.py

coefficients: .venv/checks.stamp
	$(BIN)/python tools/fit_polynomials.py
	$(BIN)/python tools/fit_series.py

clean:
	rm -rf .venv build dist

build-packages:
	@tools/need-packages $(BUILD_PACKAGES)

test-packages:
	@tools/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

$(BIN)/pip:
	@case "$$($(PYTHON) -c 'import sys; print(sys.base_prefix)' 2>/dev/null)" in \
	  /usr | "") tools/need-packages $(BUILD_PACKAGES) python3-dev python3-venv;; esac
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
	  "Lanewise needs Python 3.11 or later. Name one, as in: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/%.stamp
.venv/%.stamp: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install -q -r $<
	@touch $@

# Outside .venv/, where PyTorch would load it in place of the tests' stand-in.
build/torch-npu/stamp: requirements/acl.txt | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install -q --no-deps --no-compile --target $(@D) -r $<
	@touch $@

# It changes when another LLVM is chosen, and only then.
.venv/llvm.choice: build-packages | $(BIN)/pip
	@llvm=$$(tools/find-llvm) && { echo "$$llvm" | cmp -s - $@ || echo "$$llvm" >$@; }

.venv/lanewise.stamp: .venv/build.stamp .venv/llvm.choice $(SOURCES)
	@echo "Building Lanewise, which takes a few minutes the first time"
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/pip install -q --no-build-isolation --no-deps -e . \
	  --config-settings=build-dir=build/release --config-settings=install.strip=false
	@touch $@

# PyTorch 2.9.1 has a wheel for AArch64 that needs no CUDA. pip would choose its dependencies for
# this machine, so requirements/aarch64.txt lists them.
ARM64_INSTALL := $(BIN)/pip install -q --upgrade --target build/arm64/lib/python3.11/site-packages \
  --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  --only-binary :all:
build/arm64/python.stamp: tools/make-arm64-python requirements/aarch64.txt | $(BIN)/pip
	@tools/need-packages $(BUILD_PACKAGES) mmdebstrap qemu-user
	tools/make-arm64-python build/arm64
	$(ARM64_INSTALL) -r requirements/aarch64.txt -c requirements/build.txt -c requirements/checks.txt
	$(ARM64_INSTALL) --no-deps torch==2.9.1
	@touch $@

build/arm64/lanewise.stamp: build/arm64/python.stamp $(SOURCES)
	LLVM_CONFIG="$(CURDIR)/build/arm64/bin/llvm-config" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  build/arm64/bin/python -m pip install -q --no-build-isolation --no-deps -e . \
	  --config-settings=build-dir=build/arm64/release \
	  --config-settings=cmake.define.CMAKE_TOOLCHAIN_FILE="$(CURDIR)/cmake/aarch64.cmake" \
	  --config-settings=cmake.define.CMAKE_SYSROOT="$(CURDIR)/build/arm64/root"
	@touch $@

build/sanitize/build.ninja: SANITIZERS := address,undefined
build/races/build.ninja: SANITIZERS := thread
build/sanitize/build.ninja build/races/build.ninja: | test-packages .venv/build.stamp .venv/cuda.stamp
	cmake -S . -B $(@D) -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
	  -DLANEWISE_TESTS=ON -DLANEWISE_WERROR=ON -DLANEWISE_SANITIZE=$(SANITIZERS)
