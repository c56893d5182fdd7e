import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from structlog.testing import capture_logs

from appliance.analysis.analyser import Analyser
from appliance.detector import Detector
from appliance.errors import BackendError, IrispadError
from appliance.runtime.choice import AUTO, RuntimeSettings, open_runner
from appliance.runtime.gpu import Gpu, logger_of
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.wire.decision import Reason, Verdict
from tests.service.rig import LIVE, PATIENCE, worker
from tests.support import frame, irispad, json_lines, running

TENSORRT = RuntimeSettings("tensorrt")


def opened(model, settings=TENSORRT):
    return closing(open_runner(model.network, settings, "build")[0])


def test_it_computes_what_onnx_runtime_does_and_allocates_once(fake, engine, model, tensors):
    with opened(model) as runner:
        allocations = fake.calls["mem_alloc"], fake.calls["pagelocked_empty"]
        results = [
            runner.run({name: np.asfortranarray(array) for name, array in each.items()}) for each in tensors
        ]
    assert (fake.calls["mem_alloc"], fake.calls["pagelocked_empty"]) == allocations == (1, 1)
    for call in ("memcpy_htod_async", "execute_async_v3", "memcpy_dtoh_async", "synchronize"):
        assert fake.calls[call] == len(tensors) + (call == "synchronize")  # once more in teardown
    assert fake.calls["Stream"] == 1
    for result, each in zip(results, tensors, strict=True):
        for name, expected in OnnxRunner(model.network).run(each).items():
            assert result[name] == pytest.approx(expected, abs=0.01)


def test_a_failure_at_any_call_is_an_error_and_leaks_nothing(in_parts, fake, engine, model, tensors):
    def life():
        with opened(model) as runner:
            for each in tensors[:2]:
                runner.run(each)

    life()
    calls = [(name, nth + 1) for name, count in fake.calls.items() for nth in range(count)]
    calls.remove(("synchronize", 3))  # in teardown, where nothing is left to fail
    assert len(calls) > 40
    for call in calls:
        fake.reset()
        fake.failing = call
        with pytest.raises(BackendError) as caught:
            life()
        assert (call, fake.problems(), bool(caught.value.cause)) == (call, [], True)


@pytest.mark.parametrize("first", [0, 1])
def test_two_detectors_close_in_either_order(fake, engine, model, first):
    detectors = [Detector(model, TENSORRT), Detector(model, TENSORRT)]
    detectors.pop(first).close()
    with detectors[0] as other:
        assert other.judge_alone(frame(LIVE)).verdict is Verdict.BONA_FIDE
    assert fake.problems() == []


def test_a_failure_in_teardown_still_lets_the_gpu_go(fake, engine, model):
    fake.failing = ("synchronize", 1)
    with opened(model):
        pass
    assert (fake.calls["synchronize"], fake.problems()) == (1, [])


@pytest.mark.parametrize("call", ["execute_async_v3", "memcpy_dtoh_async"])
def test_a_call_that_silently_does_nothing_never_repeats_the_last_score(fake, engine, model, call):
    with Detector(model, TENSORRT) as detector:
        assert detector.judge_alone(frame(LIVE)).verdict is Verdict.BONA_FIDE
        fake.idle = call
        failed = detector.judge_alone(frame(LIVE))
        fake.idle = None
        later = detector.judge_alone(frame(LIVE))
    assert {(decision.reason, decision.score) for decision in (failed, later)} == {(Reason.ERROR, None)}
    assert "not finite" in str(detector.analyser.failure)


def test_a_tensor_of_another_shape_is_refused(engine, model, tensors):
    with opened(model) as runner, pytest.raises(ValueError, match="the engine takes"):
        runner.run(tensors[0] | {"whole": tensors[0]["whole"][:, :1]})


def test_an_engine_with_wrong_answers_does_not_start(fake, engine, model):
    fake.skew = 1.2
    with pytest.raises(IrispadError, match=r"known-answer test on tensorrt fp16.*irispad build-engine"):
        Analyser(model, AUTO)


@pytest.mark.parametrize("fault", ["missing", "damaged", "renamed", "other_version"])
def test_without_the_right_engine_auto_says_why_and_tensorrt_refuses(engine, model, monkeypatch, fault):
    settings = RuntimeSettings("tensorrt", "int8" if fault == "renamed" else "fp16")
    cause = {
        "missing": "has no fp16 engine",
        "other_version": "only for trt10.3.0-fake-orin-sm87-8mp_fp16",
    }.get(fault, "damaged")
    if fault == "missing":
        engine.path.unlink()
    elif fault == "damaged":
        engine.path.write_bytes(engine.path.read_bytes()[:-1])
    elif fault == "renamed":
        engine.path.rename(str(engine.path).replace("fp16", "int8"))
    else:
        monkeypatch.setattr(sys.modules["tensorrt"], "__version__", "11.4.0.106")
    with pytest.raises(
        BackendError, match=f"{cause}.*irispad build-engine {model.folder} --precision {settings.precision}"
    ):
        Analyser(model, settings)
    with Detector(model, RuntimeSettings("auto", settings.precision)) as detector:
        assert (detector.analyser.runtime, cause in detector.analyser.why_runtime) == ("onnxruntime", True)


def test_an_engine_that_lacks_its_last_part_is_damaged(in_parts, engine, model):
    content = engine.path.read_bytes()
    engine.path.write_bytes(content[: content.rindex(b"irispad engine", 0, -100)])
    with pytest.raises(BackendError, match="damaged"):
        opened(model)


def test_another_orin_or_another_power_mode_needs_another_engine(orin, fake, engine, model):
    assert engine.platform == "trt10.3.0-fake-orin-p3767-0005-sm87-8mp"
    fake.multiprocessors = 4
    with pytest.raises(BackendError, match=r"for \S*-4mp, only for \S*-8mp"):
        opened(model)
    fake.multiprocessors = 8
    (orin / "sys/firmware/devicetree/base/compatible").write_text("nvidia,p3767-0000\0nvidia,tegra234\0")
    with pytest.raises(BackendError, match="p3767-0000"):
        opened(model)


def test_tensorrts_warnings_are_logged_and_its_chatter_is_not(fake):
    trt = Gpu.find().trt
    with capture_logs() as lines:
        logger_of(trt).log(trt.ILogger.Severity.INFO, "Loaded engine")
        logger_of(trt).log(trt.ILogger.Severity.WARNING, "a plan of another device")
    assert lines == [{"event": "tensorrt", "detail": "a plan of another device", "log_level": "warning"}]


def test_auto_takes_an_engine_and_onnxruntime_leaves_the_gpu_alone(fake, engine, model):
    with Detector(model, RuntimeSettings("onnxruntime")) as detector:
        assert (detector.analyser.runtime, fake.calls) == ("onnxruntime", {})
    with Detector(model) as detector:
        assert detector.analyser.runtime == "tensorrt fp16"


def test_an_old_tensorrt_is_named(engine, model, monkeypatch):
    monkeypatch.setattr(sys.modules["tensorrt"], "__version__", "8.6.2")
    with pytest.raises(BackendError, match=r"8\.6\.2 is too old"):
        Analyser(model, TENSORRT)


@pytest.mark.slow
def test_the_worker_says_what_it_runs_and_lets_go_on_sigterm(engine, model_dir, run_dir):
    with worker(run_dir, model_dir) as rig:
        assert rig.decide(frame(LIVE)).verdict is Verdict.BONA_FIDE
        findings = {
            line["check"]: line for line in json_lines(irispad("doctor", "--model", model_dir, "--json"))
        }
        rig.process.terminate()
        log = rig.process.communicate(timeout=PATIENCE)[1]
    assert (rig.process.returncode, "tensorrt fp16" in log, "there is an engine" in log) == (0, True, True)
    for check in ("runtime", "worker"):
        assert (findings[check]["ok"], "tensorrt fp16" in findings[check]["finding"]) == (True, True)


def test_a_gpu_failure_in_mid_stream_gives_undecided_and_ends_the_worker(
    fake, engine, model, run_dir, monkeypatch
):
    with Detector(model, TENSORRT) as rehearsal:
        for sequence in range(7):
            rehearsal.judge(frame(LIVE, sequence))
    monkeypatch.setenv("FAKE_GPU_FAIL", f"execute_async_v3:{fake.calls['execute_async_v3'] + 1}")
    with worker(run_dir, model.folder) as rig:
        *_, before, failed = (rig.decide(frame(LIVE, sequence)) for sequence in range(8))
        log = rig.process.communicate(timeout=PATIENCE)[1]
    assert (before.accepted, failed.accepted, failed.verdict, failed.score) == (
        True,
        False,
        Verdict.UNDECIDED,
        None,
    )
    assert (rig.process.returncode, "injected into execute_async_v3" in log) == (2, True)


def test_the_jetson_settings_refuse_to_run_without_an_engine(fake, model_dir, run_dir, request):
    settings = request.config.rootpath / "systemd/jetson.toml"
    with running("worker", "--config", settings, "--model", model_dir, stderr=subprocess.PIPE) as process:
        log = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, f"irispad build-engine {model_dir}" in log) == (2, True)
