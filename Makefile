PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-slow lint

install: $(INSTALLED)

# A Jetson keeps JetPack's own TensorRT and OpenCV, and compiles pycuda. pyproject.toml knows it by its kernel.
ifneq ($(findstring tegra,$(shell uname -r)),)
VENV_OPTIONS := --system-site-packages
EXTRAS := dev,tensorrt
export PATH := /usr/local/cuda/bin:$(PATH)
else
EXTRAS := dev
endif

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || { $(PYTHON) -m venv $(VENV_OPTIONS) .venv && $(BIN)/pip install --quiet 'pip>=23'; }
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	@$(BIN)/python -c 'import cv2' || { echo "OpenCV is missing: see docs/jetson.md"; exit 1; }
	touch $@

demo: install
	$(BIN)/irispad demo

test: install
	$(BIN)/pytest -m 'not slow' --numprocesses 2 --dist loadfile

test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
