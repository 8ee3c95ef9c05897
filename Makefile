# A thin front to the presets in CMakePresets.json.
WERROR ?= OFF
export PATH := $(PATH):/usr/local/cuda/bin

.PHONY: all packages test demo lint clean
.NOTPARALLEL:

all:
	cmake --preset release -DPDEID_WERROR=$(WERROR)
	cmake --build --preset release

packages:
	cmake/install-packages.sh

test: packages
	cmake --preset test -DPDEID_WERROR=$(WERROR)
	cmake --build --preset test
	ctest --preset test --parallel $(shell nproc)

demo: packages all
	build/bin/pdeid fit examples/allen_cahn/problem.toml --out build/demo
	@echo "The true law is 5u - 5u^3, with D = 0.0001. Open $(CURDIR)/build/demo/report.html in a browser."

lint: packages
	cmake --preset test -DPDEID_WERROR=$(WERROR)
	cmake/lint.sh build

clean:
	rm -rf build
