import subprocess
import sys

import pytest

COMMAND = "from appliance.cli.main import build_app; build_app({})"


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import appliance.client", {"cv2", "onnxruntime", "structlog", "rich", "typer", "sklearn"}),
        (COMMAND.format(""), {"torch", "sklearn", "scipy", "matplotlib", "onnx"}),
        (COMMAND.format("'worker'"), {"appliance.simulation", "appliance.learning", "av", "tifffile"}),
        ("import appliance.learning.commissioning.fit", {"torch"}),
    ],
)
def test_heavy_libraries_stay_out(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(loaded.split())
