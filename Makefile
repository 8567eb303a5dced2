PYTHON ?= python3
BIN := .venv/bin
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
# uv leaves modules to be compiled when they are first imported.
unexport PYTHONDONTWRITEBYTECODE

# Humble's pip 22 would build with the system's setuptools, which leaves the `sweeper` command out of the venv.
# Its `packaging` is too old for the venv's setuptools, which colcon builds with.
TOOLS := "pip>=23.2" "packaging>=24.2"

# A sourced ROS 2 supplies rclpy, and the wheels must never be installed over it. Only pip respects its packages.
ifeq ($(ROS_DISTRO),)
  EXTRAS := ros,bench,research,ray,test
  # uv installs eight times as fast as pip, but has to be told where pip looks.
  SOURCES = $$($(BIN)/pip config list | sed -nE "s/^.*\.(index-url|find-links)='(.+)'/--\1 \2/p" | sort -uk1,1)
  quickly = $(BIN)/pip install --quiet uv && $(BIN)/uv pip install --quiet --python $(BIN)/python $(SOURCES) $(1) ||
else
  EXTRAS := bench,research,ray,test
  VENV_FLAGS := --system-site-packages
endif
install = $(call quickly,$(1)) $(BIN)/pip install --quiet $(1)

.PHONY: setup demo train test test-all lint test-kernels test-light test-programs

setup: .venv/ready

.venv/ready: setup.py constraints.txt scripts/build_tf2_msgs.py
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet $(TOOLS)
	$(call install,--constraint constraints.txt --editable ".[$(EXTRAS)]")
	$(BIN)/python -c "import sweeper_rl.report.conclusion, sweeper_rl.cli.identify, sweeper_rl.ros.nodes.policy" & \
	  $(BIN)/python scripts/build_tf2_msgs.py || echo "The nodes will run without TF."; wait
	touch $@

# For example: make demo ARGS="web:=8081 speed:=5"
demo: setup
	$(BIN)/sweeper demo $(ARGS)

# For example: make train ARGS="minutes:=1 gui:=true"
train: setup
	$(BIN)/sweeper up train_sim $(ARGS)

# These tests compile most kernels. Run beside the linters, they spare every later process from compiling its own.
FIRST := test/task test/worlds test/drivers test/safety
# These need few kernels, so they use the core that the linters leave free.
LIGHT := test/dashboard test/config test/core test/maps test/identify test/estimate
# These wait for `test-all`, so that `test` stays under ten minutes.
LATER := test/datasets test/report test/sweep test/evaluate test/learn

# ROS 2 Jazzy's numpy, for the test of a robot's install.
.venv/numpy1: | setup
	$(call install,--target $@ numpy==1.26.4 scipy)

test: setup .venv/numpy1
	$(MAKE) --jobs 2 --output-sync test-light test-kernels
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(addprefix --ignore=,$(FIRST) $(LIGHT) $(LATER))

# The slow rest. Run it after `make test`.
test-all: setup test-programs
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(LATER)

# Only root on Debian, as in CI, gets them installed. Anyone else's tests say what they lack, and are skipped.
test-programs:
	if [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release && ! { [ -x /usr/bin/chromium ] && [ -x /usr/sbin/mosquitto ]; }; then \
	  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium mosquitto >/dev/null; \
	fi

test-kernels: setup
	$(BIN)/pytest -m "not slow" $(FIRST)

test-light: lint
	$(BIN)/pytest -m "not slow" $(LIGHT)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
