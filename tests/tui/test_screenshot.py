import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree


def test_the_screenshot_shows_the_demo_and_fetches_nothing(home):
    script, picture = Path(__file__).parents[2] / "docs" / "screenshot.py", home / "review.svg"
    subprocess.run([sys.executable, script, picture], check=True)
    assert "quote found" in "".join(ElementTree.parse(picture).getroot().itertext()).replace("\xa0", " ")
    assert "://" not in picture.read_text(encoding="utf-8").replace('xmlns="http://www.w3.org/2000/svg"', "")
