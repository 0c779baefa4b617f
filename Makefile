# A thin layer over Meson. `make help` lists the targets.
PREFIX ?= /usr/local
SECONDS ?= 600
PACKAGES = scripts/install-packages

.PHONY: all check fuzz clean

all: build/build.ninja ## build build/unspool and the libraries
	ninja -C build

build/build.ninja:
	meson setup build

check: ## install what is missing, and run the tests
	$(PACKAGES) build check
	$(MAKE) all
	meson test -C build --print-errorlogs

fuzz: ## run each fuzzer, or those in NAME, for SECONDS
	$(PACKAGES) build fuzz
	scripts/fuzz $(SECONDS) $(NAME)

clean:
	rm -rf build build-*/
