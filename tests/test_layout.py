import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = [
    "errors", "places", "outputs", "toml_files", "wire", "client", "iris", "runtime", "model", "decision",
    "simulation", "sources", "service", "fitting", "training", "evaluation", "deployment", "console",
    "cli", "__main__", "__init__",
]  # fmt: skip


def test_a_package_imports_only_from_those_above_it():
    for path in (ROOT / "appliance").rglob("*.py"):
        layer = LAYERS.index(path.relative_to(ROOT / "appliance").parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("appliance."):
                assert LAYERS.index(node.module.split(".")[1]) <= layer, f"{path} imports {node.module}"


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("appliance.client", {"cv2", "onnxruntime", "structlog", "rich", "typer", "sklearn"}),
        ("appliance.cli.main", {"torch", "sklearn", "scipy", "matplotlib", "onnx"}),
        ("appliance.fitting.commission", {"torch"}),
    ],
)
def test_heavy_libraries_stay_out(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(loaded.split())
