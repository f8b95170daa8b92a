import re
import shlex
import shutil

from tests.support.commands import ROOT
from tests.support.workbench import EXAMPLE, Workbench, weather_api


def test_every_command_of_the_guide_works(tmp_path):
    guide = (ROOT / "docs" / "mock-first.md").read_text("utf-8")
    *live, replay = (shlex.split(line) for line in re.findall(r"(?m)^mcpeak (.+)$", guide))
    with weather_api() as url:
        bench = Workbench(shutil.copytree(EXAMPLE, tmp_path / "weather"), WEATHER_API_URL=url)
        outputs = [bench.run(*words) for words in live]
    assert "get-forecast-bound-lower-days, get-forecast-bound-upper-days" in outputs[1]
    assert "14 passed" in bench.run(*replay)
