# A thin front to the presets in CMakePresets.json.
WERROR ?= OFF
export PATH := $(PATH):/usr/local/cuda/bin
VENV := $(CURDIR)/build/venv
PIP := $(VENV)/bin/pip install --quiet --no-compile --disable-pip-version-check

.PHONY: all packages llvm-packages configure-tests test sanitize demo lint package wheel clean
.NOTPARALLEL:

all:
	cmake --preset release -DPDEID_WERROR=$(WERROR)
	cmake --build --preset release

packages:
	cmake/install-packages.sh

llvm-packages:
	cmake/install-packages.sh git clang-format-22 clang-tidy-22 clang-22 libclang-rt-22-dev libomp-22-dev

$(VENV)/ready: Makefile
	cmake/install-packages.sh python3-dev python3-venv dpkg-dev file
	python3 -m venv $(VENV)
	$(PIP) nanobind==3.1.0 numpy matplotlib pytest jax ruff==0.17.8 mypy==2.5.0
	touch $@

configure-tests: packages $(VENV)/ready
	cmake --preset test -DPDEID_WERROR=$(WERROR) -DPDEID_PYTHON=ON -DPython_EXECUTABLE=$(VENV)/bin/python

test: configure-tests
	cmake --build --preset test
	ctest --preset test --parallel $(shell nproc)

sanitize: llvm-packages
	cmake/sanitize.sh

demo: packages all
	build/bin/pdeid fit examples/allen_cahn/problem.toml --out build/demo
	@echo "The true law is 5u - 5u^3, with D = 0.0001. Open $(CURDIR)/build/demo/report.html in a browser."

lint: llvm-packages configure-tests
	cmake/lint.sh build

package: all
	cmake/install-packages.sh dpkg-dev file
	cpack --config build/CPackConfig.cmake -B build/packages

wheel: packages $(VENV)/ready
	$(PIP) auditwheel patchelf scikit-build-core wheel
	cmake/wheel.sh $(VENV)

clean:
	rm -rf build
