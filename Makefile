# A thin layer over Meson. `make help` lists the targets.
PREFIX ?= /usr/local
SECONDS ?= 600
# Debian's own Python comes first, since only it sees Debian's Python packages.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
BENCH ?= $(basename $(notdir $(wildcard bench/*.py)))
PACKAGES = scripts/install-packages
CONFIGURE = scripts/configure

.PHONY: all demo check check-all check-asan check-tsan check-aarch64 lint update-symbols docs bench \
	fuzz install uninstall deb clean help with-tests
.NOTPARALLEL:

all: build/build.ninja ## build build/unspool and the libraries
	ninja -C build

build/build.ninja:
	$(CONFIGURE) build -Dtests=disabled

with-tests:
	$(PACKAGES) build check
	$(CONFIGURE) build -Dtests=enabled -Dpython=$(PYTHON) $(MESON_OPTIONS)
	ninja -C build

demo: ## install what is missing, build, and show unspool at work
	$(PACKAGES) build
	$(CONFIGURE) build $(if $(wildcard build/build.ninja),,-Dtests=disabled)
	ninja -C build
	@scripts/demo

check: with-tests ## install what is missing, build, and run the tests
	meson test -C build --print-errorlogs
	@$(PYTHON) scripts/count_tests.py build

check-all: check ## the same, and test Python with pyarrow, Polars, DuckDB and Dask from conda-forge
	$(PACKAGES) check-all
	python/check-all

check-asan: ## run the tests under AddressSanitizer and UndefinedBehaviorSanitizer, built by clang
	$(PACKAGES) build check fuzz
	CC=clang $(CONFIGURE) build-asan --werror -Dtests=enabled -Doptimization=1 -Db_lundef=false \
		-Db_sanitize=address,undefined -Dc_args='-g1 -fno-sanitize-recover=all'
	meson test -C build-asan --timeout-multiplier 5 --print-errorlogs

check-tsan: ## run the tests that use many threads under ThreadSanitizer
	$(PACKAGES) build check fuzz
	CC=clang $(CONFIGURE) build-tsan --werror -Dtests=enabled -Dweb=disabled -Doptimization=1 \
		-Db_lundef=false -Db_sanitize=thread -Dc_args=-g1
	ninja -C build-tsan unspool
	meson test -C build-tsan --timeout-multiplier 5 --print-errorlogs arrow/stream coresight-jobs
	UNSPOOL=$(CURDIR)/build-tsan/unspool $(PYTHON) tests/support/run.py tests/cli/test_threads.py
	UNSPOOL=$(CURDIR)/build-tsan/unspool $(PYTHON) tests/support/run.py tests/live/test_replies.py \
		Sessions

check-aarch64: ## cross-build, and run the C tests under qemu-user
	$(PACKAGES) build check check-aarch64
	scripts/check-aarch64

lint: with-tests ## run the linters and type checkers, and check the layers and the exported symbols
	$(PACKAGES) lint
	scripts/lint $(CHECKS)

update-symbols: all ## add new public functions to the list of exported symbols
	scripts/check-symbols --update

docs: all ## write docs/reference.md anew from the declarations of options, tables and columns
	build/unspool help --format markdown >docs/reference.md

bench: with-tests ## time it beside its peers: all of bench/*.py or those in BENCH; TRACE=DIR times yours
	$(PACKAGES) bench
	set -e; for name in $(if $(TRACE),ctf,$(BENCH)); do $(PYTHON) -B bench/$$name.py $(TRACE); done

fuzz: ## run each fuzzer, or those in NAME, for SECONDS
	$(PACKAGES) build fuzz
	scripts/fuzz $(SECONDS) $(NAME)

install: ## install below PREFIX, and DESTDIR if it is set
	$(PACKAGES) build
	$(CONFIGURE) build --prefix="$(abspath $(PREFIX))" $(if $(wildcard build/build.ninja),,-Dtests=disabled)
	meson install -C build --quiet
	if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

uninstall: ## remove what the last `make install` installed
	ninja -C build uninstall

deb: ## build a Debian package in build-deb/
	$(PACKAGES) build deb
	packaging/build-deb

clean: ## remove the build folders
	rm -rf build build-*/

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 16
