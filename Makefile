# Each target installs what it needs: Debian packages, and the rest into .venv/ and build/.
PYTHON ?= python3
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

BIN := .venv/bin
BUILD_PACKAGES := cmake g++ libtinfo-dev llvm-14-dev ninja-build zlib1g-dev
TEST_PACKAGES := libgmock-dev libgtest-dev
LINT_PACKAGES := clang-format-14 clang-tidy-14
CPP_FILES := $(shell find examples include src tests -name '*.[ch]pp' | sort)
SOURCES := CMakeLists.txt pyproject.toml $(wildcard cmake/*) $(shell find include src) \
           $(shell find python -name '*.py' -o -name '*.json')
# The tests that run kernels, which run again under each lower instruction set.
KERNEL_TESTS := $(addprefix tests/python/test_,complex.py division.py layouts.py math.py \
                  narrow_floats.py ops.py random_formulas.py)
LOWER_ISAS = $(shell $(BIN)/python -c 'from lanewise import _core; \
  print(*[isa for isa, runs in _core.isa_table().items() if runs][1:])')

.PHONY: demo test lint bench build install format sweep opinfo models wheel accuracy ops \
        coefficients clean test-python test-cpp test-races test-install build-packages test-packages
.NOTPARALLEL:

demo: build .venv/peers.stamp
	$(BIN)/python examples/demo.py

test: test-cpp test-races test-install test-python

bench: build .venv/peers.stamp .venv/models.stamp
	$(BIN)/python -m bench $(ARGS)

lint: build .venv/checks.stamp
	@tools/need-packages $(LINT_PACKAGES) $(TEST_PACKAGES)
	@clang-format-14 --dry-run -Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/tidy.py --jobs $(JOBS)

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

test-python: build .venv/checks.stamp .venv/models.stamp
	$(BIN)/pytest
	for isa in $(LOWER_ISAS); do echo "Again with $$isa"; \
	  LANEWISE_ISA=$$isa $(BIN)/pytest $(KERNEL_TESTS) -k 'not promotion and not compiles' || exit; done

test-cpp: build/sanitize/build.ninja
	cmake --build build/sanitize -j $(JOBS) \
	  --target unit_tests launcher_tests binder_test allocation_test
	ctest --test-dir build/sanitize -j $(JOBS) --output-on-failure

# GCC 12's ThreadSanitizer cannot start under the address randomisation of newer kernels.
test-races: build/races/build.ninja
	cmake --build build/races -j $(JOBS) --target launcher_tests
	$$(setarch -R true 2>/dev/null && echo setarch -R) \
	  ctest --test-dir build/races -R launcher_tests --output-on-failure

test-install: build
	rm -rf build/installed build/example
	cmake --build build/release -j $(JOBS) --target lanewise lanewise_binder
	cmake --install build/release --component library --prefix build/installed >/dev/null
	! nm -DC --defined-only build/installed/lib*/liblanewise.so | grep -E ' (LLVM|llvm::)'
	cmake -S examples/cpp -B build/example -G Ninja -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed"
	cmake --build build/example
	for example in axpy decay binder_alone; do build/example/$$example || exit; done

# The random tests, with many more cases than CI has time for.
sweep: export SWEEP_EXAMPLES ?= 3000
sweep: test-cpp test-races build .venv/checks.stamp .venv/models.stamp
	$(BIN)/pytest -m hypothesis

# Every input that PyTorch's OpInfo database has for its unary and binary ops.
opinfo: build .venv/checks.stamp
	$(BIN)/python tests/python/opinfo.py $(ARGS)

# The tests of whole models, with their published weights, which it downloads.
models: build .venv/checks.stamp .venv/models.stamp
	PRETRAINED=1 $(BIN)/pytest tests/python/test_models.py

# It holds the bridge to the PyTorch of requirements/build.txt.
wheel: build
	$(BIN)/pip wheel -q --no-build-isolation --no-deps -w build/wheel . \
	  --config-settings=build-dir=build/release

accuracy: build .venv/checks.stamp
	$(BIN)/python tools/measure_accuracy.py
	$(BIN)/python tools/measure_special.py

ops: build
	$(BIN)/python tools/generate_ops.py

coefficients: .venv/checks.stamp
	$(BIN)/python tools/fit_polynomials.py
	$(BIN)/python tools/fit_series.py

clean:
	rm -rf .venv build

build-packages:
	@tools/need-packages $(BUILD_PACKAGES)

test-packages:
	@tools/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

$(BIN)/pip:
	@case "$$($(PYTHON) -c 'import sys; print(sys.base_prefix)' 2>/dev/null)" in \
	  /usr | "") tools/need-packages $(BUILD_PACKAGES) python3-dev python3-venv;; esac
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/%.stamp
.venv/%.stamp: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install -q -r $<
	@touch $@

.venv/lanewise.stamp: .venv/build.stamp $(SOURCES) | build-packages
	@echo "Building Lanewise, which takes a few minutes the first time"
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/pip install -q --no-build-isolation --no-deps -e . \
	  --config-settings=build-dir=build/release --config-settings=install.strip=false
	@touch $@

build/sanitize/build.ninja: SANITIZERS := address,undefined
build/races/build.ninja: SANITIZERS := thread
build/sanitize/build.ninja build/races/build.ninja: | test-packages
	cmake -S . -B $(@D) -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
	  -DLANEWISE_TESTS=ON -DLANEWISE_WERROR=ON -DLANEWISE_SANITIZE=$(SANITIZERS)
