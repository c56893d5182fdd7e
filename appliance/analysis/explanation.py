"""Why one picture got its verdict."""

import numpy as np
from msgspec.structs import asdict

from appliance.analysis.analyser import Analyser
from appliance.analysis.attribution import Attribution
from appliance.analysis.explanation_picture import draw
from appliance.analysis.grounds import Check, Grounds
from appliance.core.arrays import Array, Image
from appliance.iris import occlusion
from appliance.iris.patch import sample
from appliance.iris.regions import REGIONS
from appliance.model.classifier import Classifier, Features
from appliance.model.manifest import NoveltySpec, StrictestSpec, SvmSpec, VoteSpec
from appliance.model.quality_limits import QualityLimits
from appliance.wire.decision import Decision, Quality, Reason, Verdict
from appliance.wire.geometry import Boundaries
from appliance.wire.mask import Mask


class Explanation(Grounds):
    """The grounds for a verdict, which `png` draws as a picture."""

    def png(self) -> bytes:
        return draw(self)

    _repr_png_ = png  # a notebook shows it


def explain(analyser: Analyser, image: Image, decision: Decision) -> Explanation:
    """Explains a `decision`, which must come from this analyser and this image."""
    model, boundaries = analyser.model, decision.boundaries
    checks = _quality_checks(model.quality_limits, decision.quality) if decision.quality else []
    stopped_by = str(decision.reason) if decision.reason else None
    covered, regions, shares, heat = None, {}, {}, None
    if boundaries and decision.reason is not Reason.ERROR:
        covered, tensors = (
            _covered(image, boundaries, decision.mask),
            analyser.extractor.prepare(image, boundaries),
        )
        regions = {name: tensors[name][0] for name in REGIONS if name in tensors}
    if boundaries and decision.score is not None:
        attribution = Attribution(analyser, image, boundaries)
        shares = {name.removesuffix("_features"): share for name, share in attribution.shares().items()}
        heat, tests = attribution.heat(), _classifier_checks(model.classifier, attribution.features)
        checks += tests
        if decision.verdict is Verdict.ATTACK:
            stopped_by = max(tests, key=lambda test: test.value - test.limit).name
    return Explanation(decision, stopped_by, checks, shares, image, covered, regions, heat)


def _quality_checks(limits: QualityLimits, quality: Quality) -> list[Check]:
    checks = []
    for name, limit in asdict(limits.for_eye(quality)).items():
        side, _, measure = name.partition("_")
        if (value := getattr(quality, measure, None)) is not None:
            checks.append(
                Check(
                    measure, value, limit, side == "min", value >= limit if side == "min" else value <= limit
                )
            )
    return checks


def _classifier_checks(classifier: Classifier, features: Features) -> list[Check]:
    """A check for each member if any one member can stop an eye. Otherwise one check for all together."""
    spec = classifier.spec
    if isinstance(spec.combiner, VoteSpec):
        share = float(classifier.scores(features)[0])
        return [Check("vote", share, 0.5, False, share < 0.5)]
    if isinstance(spec.combiner, StrictestSpec):
        margins = {
            "novelty" if isinstance(each.spec, NoveltySpec) else "svm": each.margins(features)
            for each in classifier.members
        }
    else:
        margins = {"svm" if isinstance(spec.members[0], SvmSpec) else "softmax": classifier.margins(features)}
    return [
        Check(name, float(margin), spec.threshold, False, bool(margin < spec.threshold))
        for name, (margin,) in margins.items()
    ]


def _covered(image: Image, boundaries: Boundaries, mask: Mask | None) -> Array:
    """The paper's locator gives no mask, so its lids are those that the quality gate found."""
    iris, covered = boundaries.ellipses[1], np.zeros(image.shape, bool)
    reach = iris.a + 2
    near = tuple(slice(max(int(at - reach), 0), max(int(at + reach), 0)) for at in (iris.y, iris.x))
    rows, columns = (
        np.arange(size, dtype=np.float32)[part] for size, part in zip(image.shape, near, strict=True)
    )
    u, v = iris.to_unit(*np.meshgrid(columns, rows))
    if not u.size:
        return covered
    if mask:
        hidden = mask.covered(image)[near]
    else:
        window = occlusion.box(boundaries)
        lids = ~occlusion.between_lids(window.cut(image), boundaries)
        hidden = (
            sample(lids.astype(np.uint8), *(window.centre + each * window.size / 2 for each in (u, v))) > 0
        )
    covered[near] = hidden & (np.hypot(u, v) < 1)
    return covered
