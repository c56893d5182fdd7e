#!/usr/bin/env python3
"""Compiles a model to a TensorRT engine and verifies it. This is `irispad build-engine`."""

import sys

from appliance.__main__ import main

if __name__ == "__main__":
    sys.argv.insert(1, "build-engine")
    main()
