# Every target creates .venv and fills it with what that target needs. See docs/install.md.

PYTHON ?= python3
JOBS ?= $(shell nproc)
# `make test` also tries two more stacks, each in a folder of .venv. PYENV_VERSION lets pyenv's shims answer.
python = $(shell PYENV_VERSION=$(1) python$(1) -c 'import sys; print(sys.executable)' 2>/dev/null)
PYTHON_jazzy ?= $(call python,3.12)
PYTHON_oldest ?= $(call python,3.10)
STACK :=
FOLDER := .venv$(if $(STACK),/$(STACK))
VENV := $(CURDIR)/$(FOLDER)
BIN := $(FOLDER)/bin
DONE := $(FOLDER)/done
PIP := $(BIN)/python -m pip install --quiet --no-compile
DEVELOP := requirements/develop.txt
EXTRAS := mine,train
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile

# Packages are installed without bytecode, so Python must keep that of what it imports.
unexport PYTHONDONTWRITEBYTECODE

ifeq ($(STACK),oldest)
ROS := none
INSTALL := $(PIP) --constraint requirements/pins-oldest.txt
DEVELOP := requirements/test.txt
else ifdef ROS_DISTRO
# A sourced ROS is used as it is, with the system's NumPy, for which its binaries were built.
ROS := $(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
INSTALL := $(PIP) --constraint requirements/workspace.txt
# The pytest plugin of launch_testing loads itself. It fails with pytest 9, and on two test files of one name.
TEST_PACKAGES := "pytest<9"
export PY_IGNORE_IMPORTMISMATCH := 1
else
ROS := wheels
INSTALL := $(PIP) --constraint requirements/pins-$(or $(STACK),kilted).txt
ROS_PACKAGES := --requirement requirements/$(or $(STACK),kilted).txt
CMAKE_ENV := PATH="$(VENV)/bin:$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)"
endif

# The other stacks run what depends most on them; all tests on all three would take CI past its time.
ifeq ($(STACK),oldest)
EXTRAS := bags,plot
TESTS := $(addprefix test/,solve tables service advise/test_fit.py precompute/test_reference.py explain/test_tables.py \
  explain/test_forms.py explain/test_notebook.py model/test_native.py offline/test_replay.py offline/test_foreign_bags.py)
endif

ifeq ($(STACK),jazzy)
DEVELOP := requirements/test.txt
EXTRAS := bags
TESTS := $(addprefix test/node/test_,explainer.py hearing.py senders.py transport.py named_beliefs.py) \
  test/service/test_wire.py test/service/test_encoding.py
endif

.PHONY: help demo test test-here test-others test-jazzy test-oldest prepare-jazzy prepare-oldest
.PHONY: bounds lint format messages develop kernels clean same-ros
.DELETE_ON_ERROR:

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1\t/p' Makefile | expand -t 16

demo: messages ## play a drive with 20 POMDPs and explain it live; options go in ARGS
	@$(BIN)/sip-ros demo $(ARGS)

test: test-here $(if $(ARGS)$(ROS_DISTRO),,test-others) ## run the tests; with pytest's options in ARGS, on one stack only

test-others:
	+@$(MAKE) --no-print-directory test-jazzy && $(MAKE) --no-print-directory test-oldest

test-here: develop kernels
	$(PYTEST) $(TESTS) $(ARGS)
	$(BIN)/python tools/signatures.py --check

on_stack = if [ -n "$(PYTHON_$*)" ]; then $(MAKE) --no-print-directory STACK=$* PYTHON="$(PYTHON_$*)" $(1); \
  else echo "No Python was found for $@; name one as PYTHON_$*. See docs/development.md."; test -z "$(EVERY_STACK)"; fi

test-jazzy test-oldest: test-%:
	+@$(call on_stack,test-here)

prepare-jazzy prepare-oldest: prepare-%:
	+@$(call on_stack,develop kernels)

bounds: $(DONE)/develop ## run the kernels' tests with every index checked
	NUMBA_BOUNDSCHECK=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest test/solve/test_layer.py test/explain/test_lanes.py \
	  test/solve/test_backup.py test/solve/test_upper.py test/precompute/test_reference.py

lint: $(DONE)/develop ## check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

format: $(DONE)/develop ## reformat the code
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

messages: $(DONE)/messages kernels ## install and compile what the node needs, and build sip_ros.msg if msg/ has changed

develop: $(DONE)/develop $(if $(filter none,$(ROS)),,messages) ## also install every extra and the development tools

kernels: $(DONE)/runtime ## compile the kernels now, instead of on first use
	$(BIN)/python -m sip_ros compile

clean: ## remove .venv
	rm -rf .venv

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' \
	  || { echo "sip_ros needs Python 3.10 or newer. Name one, as in: make demo PYTHON=python3.12"; exit 2; }
	$(PYTHON) -m venv $(VENV_OPTIONS) $(FOLDER) || { rm -rf $(BIN); exit 2; }

# The libraries of two ROS installs must never meet in one process.
same-ros: | $(BIN)/python
	@mkdir -p $(DONE) && { test -f $(DONE)/ros || echo $(ROS) > $(DONE)/ros; }
	@test "$$(cat $(DONE)/ros)" = $(ROS) || { echo "The ROS of .venv is '$$(cat $(DONE)/ros)', and this" \
	  "shell's is '$(ROS)'. Use a shell like the one that made it, or run: make clean"; exit 2; }

$(DONE)/runtime: pyproject.toml $(wildcard requirements/*.txt) | same-ros
	@echo "Installing sip_ros into $(FOLDER) (ROS: $(ROS))"
	@$(INSTALL) $(ROS_PACKAGES) --editable ".[bags]"
	@site=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))') \
	  && printf '%s\nimport sip_ros_checkout\n' "$(CURDIR)/tools" > "$$site/sip_ros_checkout.pth"
	@touch $@

$(DONE)/develop: $(DONE)/runtime
	@echo "Installing the extras and the development tools"
	@$(INSTALL) --requirement $(DEVELOP) $(TEST_PACKAGES) --editable ".[$(EXTRAS)]"
	@touch $@

# The folder is listed so that a removed message counts as a change. The generators miss some changes, so
# each build starts afresh.
$(DONE)/messages: msg $(wildcard msg/*.msg) CMakeLists.txt package.xml requirements/ros.txt | $(DONE)/runtime
	@echo "Building the messages"
	@rm -rf $(FOLDER)/ros-build
	@( export $(CMAKE_ENV) CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  && cmake -S . -B $(FOLDER)/ros-build -DCMAKE_PROJECT_INCLUDE="$(CURDIR)/tools/venv.cmake" -DBUILD_TESTING=OFF \
	    -DCOMPILE_KERNELS=OFF -DPython3_EXECUTABLE="$(VENV)/bin/python" -DPYTHON_INSTALL_DIR=lib/python \
	    -DCMAKE_INSTALL_PREFIX="$(VENV)/ros" -DCMAKE_INSTALL_RPATH="$(VENV)/ros/lib" \
	  && cmake --build $(FOLDER)/ros-build && rm -rf $(FOLDER)/ros && cmake --install $(FOLDER)/ros-build \
	) > $(FOLDER)/messages.log 2>&1 || { tail -n 30 $(FOLDER)/messages.log; \
	  echo "The messages did not build; see $(FOLDER)/messages.log. They need a C++ compiler and Python's headers."; exit 2; }
	@rm -rf $(FOLDER)/ros-build
	@touch $@
