"""The batched autoencoder against NumPy's. All but the tests for CUDA run it on the CPU."""

import io
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.detectors.clips import training_set
from toyadmos2_builder.detectors import gpus
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.cache import ArrayStore
from toyadmos2_builder.detectors.classic import autoencoder, lane_process, together
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder
from toyadmos2_builder.detectors.classic.lanes import Lanes, stepped
from toyadmos2_builder.detectors.classic.lockstep import WrongStepError, learn_in_lanes
from toyadmos2_builder.detectors.classic.mahalanobis_smote import BlendedVectors
from toyadmos2_builder.detectors.classic.together import Pace
from toyadmos2_builder.detectors.classic.vectors import Vectors
from toyadmos2_builder.detectors.course import Course

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda:0", marks=needs_cuda)]


def lesson(seed, frames, epochs, *, blended=False, **options):
    random = np.random.default_rng([seed, 7])
    sounds = random.normal(size=(4, 128))
    clips = [random.normal(size=(count, 4)) @ sounds * 3 + random.normal(-30, 1, (count, 128)) for count in frames]
    vectors = BlendedVectors(clips, 2, [False, True], random) if blended else Vectors(clips, 2)
    return Autoencoder(seed, epochs, **{"batch_size": 64, "stack": 2, "width": 16} | options).lesson(vectors)


@pytest.fixture(scope="module")
def lessons():
    """Ten steps each but the last: with last batches of 22, of 64 and of one, which is dropped, and with SMOTE."""
    return [
        lesson(0, (200, 80), 2),
        lesson(1, (129,), 5, init="zero"),
        lesson(2, (100, 1, 223), 2, learning_rate=0.0005),
        lesson(3, (220, 10), 2, blended=True),
        lesson(4, (41,), 3),
    ]


def in_lanes(lessons, count=6, device="cpu", stepper=stepped):
    lanes = Lanes(lessons, count, device, stepper)
    return learn_in_lanes(lessons, lanes, lanes.step)


def assert_agree(states, lessons):
    for state, own in zip(states, lessons, strict=True):
        expected = own.learn()
        assert state["steps"] == expected["steps"]
        assert np.abs(expected["parameters"] - own.start["parameters"]).max() > 2e-3
        np.testing.assert_allclose(state["parameters"], expected["parameters"], rtol=0, atol=1e-4)
        np.testing.assert_allclose(state["statistics"], expected["statistics"], rtol=1e-4, atol=1e-4)


def is_same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("device", DEVICES)
def test_ten_steps_of_unlike_models_agree_with_numpy(lessons, device):
    assert [it.steps for it in lessons] == [10, 10, 10, 10, 3]
    assert_agree(in_lanes(lessons, device=device), lessons)


@pytest.mark.parametrize("device", DEVICES)
def test_a_models_bits_do_not_depend_on_its_lane_or_on_the_others(lessons, device):
    assert is_same(in_lanes(lessons, device=device)[2], in_lanes(lessons[2:3], device=device)[0])


def test_a_step_is_one_graph_for_the_compiler(lessons):
    """Tracing does not depend on the device. Making the kernels does, and is left to the tests for CUDA."""
    traced = torch.compile(stepped, fullgraph=True, dynamic=False, backend="eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert_agree(in_lanes(lessons, stepper=traced), lessons)


def test_a_step_reads_nothing_back_as_a_capture_demands(lessons):
    """The meta device has no values, so it refuses whatever depends on them."""
    lanes = Lanes(lessons, 8, "meta")
    lanes.step()
    with pytest.raises(NotImplementedError):
        lanes.read(0, 1)


def _unmasked(widths, state, batch, mask, rates):
    return stepped(widths, state, batch, mask[:, :1].expand_as(mask), rates)


FAULTS = {
    "nothing is done": lambda widths, state, *_: tuple(state),
    "another lane's batch": lambda widths, state, batch, *rest: stepped(widths, state, batch.roll(1, 0), *rest),
    "padding counts": _unmasked,
    "a stale rate": lambda *given: stepped(*given[:-1], torch.full_like(given[-1], 1e-3)),
    "no moving averages": lambda *given: (*stepped(*given)[:3], given[1][3]),
    "no second moment": lambda *given: (*stepped(*given)[:2], given[1][2], stepped(*given)[3]),
    "not a number": lambda *given: tuple(it * np.nan for it in stepped(*given)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_step_is_found(lessons, fault):
    with pytest.raises(WrongStepError, match="is off by"):
        in_lanes(lessons, stepper=FAULTS[fault])


def test_a_graph_that_keeps_its_first_batch_is_found(lessons):
    seen = []

    def stale(widths, state, batch, mask, rates):
        seen.append(batch)
        return stepped(widths, state, seen[0], mask, rates)

    with pytest.raises(WrongStepError, match="in step 2,"):
        in_lanes(lessons, stepper=stale)


def test_tf32_tiny_batches_and_silence_are_no_faults(lessons, monkeypatch):
    silence = Autoencoder(0, 3, 64, stack=2, width=16).lesson(Vectors([np.full((100, 128), -156.5)], 2))
    assert in_lanes([silence], 1)[0]["steps"] == 6
    assert in_lanes([lesson(0, (12,), 3, batch_size=2)], 1)[0]["steps"] == 15
    exact = torch.bmm
    # TF32 has ten bits of mantissa.
    monkeypatch.setattr(torch, "bmm", lambda *ab: exact(*((it.view(torch.int32) & -8192).view(it.dtype) for it in ab)))
    rounded = in_lanes(lessons)
    monkeypatch.undo()
    assert not is_same(rounded[0], in_lanes(lessons)[0])


@pytest.mark.parametrize("learn", [lambda own: [it.learn() for it in own], in_lanes], ids=["numpy", "lanes"])
def test_a_killed_training_goes_on_to_the_same_bits(lessons, learn, tmp_path, monkeypatch):
    store, passed, seen = ArrayStore(tmp_path, 10**9), Course.passed, []
    kept = [replace(it, course=Course(store, f"{n:064}", checkpoint_seconds=0)) for n, it in enumerate(lessons)]

    def dying(course, step, *rest):
        passed(course, step, *rest)
        if step >= 5 and course is kept[0].course:
            raise KeyboardInterrupt

    monkeypatch.setattr(Course, "passed", dying)
    with pytest.raises(KeyboardInterrupt):
        learn(kept)
    assert kept[0].resumed()["steps"] == 5
    monkeypatch.setattr(Course, "passed", lambda course, step, *rest: seen.append(step))
    resumed = learn(kept)
    assert seen[0] > 5
    assert all(map(is_same, resumed, learn(lessons)))


def test_fit_on_a_gpu_goes_through_a_process_and_gives_numpys_model(monkeypatch):
    monkeypatch.setattr(gpus, "found", lambda: (gpus.Gpu("cpu", f"test-{os.getpid()}"),))
    # One process is enough to show that it works, so the rehearsal's lanes are run in this one.
    turns = iter([together.learn_together, lambda own, device: in_lanes(own)])
    monkeypatch.setattr(autoencoder, "learn_together", lambda *given: next(turns)(*given))
    clips, options = training_set(8, 2), {"epochs": 5, "batch_size": 64, "width": 16, "stack": 2}
    batched, plain = Autoencoder(device="cuda", **options), Autoencoder(device="cpu", **options)
    batched.fit(clips)
    plain.fit(clips)
    assert batched.learned == plain.learned
    for one, other in ((batched, plain), (batched.rehearsal, plain.rehearsal)):
        assert np.median(np.abs(one.network.parameters.flat - other.network.parameters.flat)) < 1e-5


def test_lessons_are_halved_until_they_fit_and_a_failed_pace_gives_way(lessons, monkeypatch, caplog):
    tried = []

    def run(own, device, pace, out, said):
        tried.append((len(own), pace))
        if len(own) > 2 or pace == Pace.CAPTURED:
            out.write_text("RuntimeError: no capture")
            return together.OUT_OF_MEMORY if len(own) > 2 else together.FAILED
        out.write_bytes(pickle.dumps([it.start for it in own]))
        return 0

    monkeypatch.setattr(together, "_run", run)
    assert all(map(is_same, together.learn_together(lessons[:4], "cuda:0"), (it.start for it in lessons)))
    assert tried == [(4, "captured"), *[(2, "captured"), (2, "plain")] * 2]
    assert "no capture" in caplog.text
    monkeypatch.setattr(together, "_run", lambda *_: together.OUT_OF_MEMORY)
    with pytest.raises(DetectorError, match=r"too little free memory.*device=cpu"):
        together.learn_together(lessons, "cuda:0")


@pytest.mark.parametrize(
    ("beneath", "status"),
    [
        (KeyError("triton"), together.FAILED),
        (torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"), together.OUT_OF_MEMORY),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`"), together.OUT_OF_MEMORY),
    ],
)
def test_the_process_gives_its_reason_and_finds_a_lack_of_memory_under_another_error(
    tmp_path, monkeypatch, beneath, status
):
    class TritonMissing(RuntimeError):
        __context__ = beneath

    def learn(*_):
        raise TritonMissing("Cannot find\ntriton.\n\nSet TORCH_LOGS for more.")

    monkeypatch.setattr(lane_process, "learn", learn)
    monkeypatch.setattr(lane_process, "_end_with_parent", lambda: None)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(pickle.dumps([]))))
    with pytest.raises(SystemExit) as caught:
        lane_process.main("cpu", "compiled", "8", tmp_path / "out")
    assert (caught.value.code, (tmp_path / "out").read_text()) == (status, "TritonMissing: Cannot find triton.")


def test_each_gpu_has_one_training_at_a_time(monkeypatch):
    monkeypatch.setattr(gpus, "found", lambda: tuple(gpus.Gpu(f"cuda:{n}", f"test-{os.getpid()}-{n}") for n in (0, 1)))
    third = []

    def wait():
        with gpus.held_gpu() as device:
            third.append(device)

    waiting = threading.Thread(target=wait)
    with gpus.held_gpu() as first:
        with gpus.held_gpu() as second:
            waiting.start()
            waiting.join(0.3)
            assert not third
        waiting.join(30)
    assert (first, second, *third) == ("cuda:0", "cuda:1", "cuda:1")


def test_the_survey_lists_the_gpus_that_can_multiply(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(
        "import numpy, types\n"
        "def ones(*shape, device):\n"
        "    if device == 'cuda:0': raise RuntimeError('out of memory')\n"
        "    return numpy.ones(shape)\n"
        "properties = lambda number: types.SimpleNamespace(uuid='abc')\n"
        "cuda = types.SimpleNamespace(device_count=lambda: 2, get_device_properties=properties)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setattr(gpus, "_SURVEY", gpus._SURVEY.replace(repr(gpus._AMD_DEVICE), repr(str(tmp_path))))
    for name in ("_has_driver", "_has_gpu_torch"):
        monkeypatch.setattr(gpus, name, lambda: True)
    assert gpus.found.__wrapped__() == (("cuda:1", "abc"),)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpus.found.__wrapped__() == ()


def test_cuda_without_a_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(gpus, "found", tuple)
    with pytest.raises(DetectorError, match="finds no GPU"):
        Autoencoder(device="cuda").fit(training_set(2, 0))


def test_looking_for_a_gpu_does_not_load_pytorch():
    code = (
        "import sys; from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder as A;"
        "print(bool(A().company()), 'torch' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert said.split() == [str(torch.cuda.is_available()), "False"]


@needs_cuda
def test_the_captured_step_agrees_with_numpy(lessons, caplog):
    with gpus.held_gpu() as device:
        assert_agree(together.learn_together(lessons, device), lessons)
    assert not caplog.records


@needs_cuda
def test_the_compiled_step_passes_its_checks_and_repeats(lessons, monkeypatch, caplog):
    monkeypatch.setattr(together, "COMPILED_STEPS", 1)
    with gpus.held_gpu() as device:
        first, alone = together.learn_together(lessons, device), together.learn_together(lessons[2:3], device)
    assert is_same(first[2], alone[0])
    assert not caplog.records
