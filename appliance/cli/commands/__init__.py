"""One thin module a command.

`irispad --help` loads them all, so each imports onnx, scipy and scikit-learn only when it runs.
"""
