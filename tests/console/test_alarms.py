from msgspec.structs import replace

from appliance.console.alarms import alarms_of
from appliance.console.models import Installed
from appliance.model.folder import read_manifest
from appliance.wire.frame import SIMULATOR


def test_a_model_that_is_not_fit_to_use_is_an_alarm_except_in_the_demo(rig, model):
    status, manifest = rig.status(), read_manifest(model.folder)

    def alarms(**changes):
        changed = replace(manifest, fitted_on=replace(manifest.fitted_on, **changes))
        return [each.text for each in alarms_of(status, Installed(model.id, changed, 0))]

    assert alarms(flaws=("real attacks passed",)) == [
        "The model in service is not fit to use. Commission again."
    ]
    assert alarms(flaws=()) == alarms(flaws=("it saw only simulated eyes",), cameras=(SIMULATOR,)) == []
