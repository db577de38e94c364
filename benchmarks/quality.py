"""Score an extractor, or a folder of saved events, on a labelled corpus.

    SESSION_CLOSE_CORPUS=FOLDER python -m benchmarks.quality [--extractor NAME | --events FOLDER] [--json]

The corpus holds `transcripts/`, `labels/<transcript stem>.json` and its own `score.py`. Each session goes through the
real command line, with an empty store and an empty memory file.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close.base.config import EXTRACTORS
from session_close.base.errors import SessionCloseError
from session_close.base.text import one_line
from session_close.base.words import terms

_RESEMBLANCE = 0.4  # low, because a person reads the result and a miss costs more than a false alarm


class Run(NamedTuple):
    stem: str
    bullets: list[str]
    ticked: list[str]
    brief_bytes: int
    transcript_bytes: int


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__.partition("\n")[0])
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--extractor", choices=EXTRACTORS, default="rules")
    source.add_argument("--events", type=Path, metavar="FOLDER", help="saved events, as <transcript stem>.json")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    options = parser.parse_args(argv)
    corpus = os.environ.get("SESSION_CLOSE_CORPUS")
    if not corpus:
        reason = "Set SESSION_CLOSE_CORPUS to a labelled corpus folder to run the quality benchmark."
        print(json.dumps({"skipped": reason}) if options.json else f"Skipped. {reason}")
        return 0
    events = options.events.resolve() if options.events else None
    try:
        report = measure(Path(corpus).resolve(), options.extractor, events)
    except SessionCloseError as error:
        print(error, file=sys.stderr)
        return 1
    print(json.dumps(report, indent=2) if options.json else _render(report))
    return 0


def measure(corpus: Path, extractor: str, events: Path | None) -> dict[str, Any]:
    labels = {path.stem: path for path in sorted((corpus / "labels").glob("*.json"))}
    if not labels or not (corpus / "score.py").is_file():
        raise SessionCloseError(f"{corpus} is not a labelled corpus.", "It needs labels/, transcripts/ and score.py.")
    transcripts = {path.stem: path for path in (corpus / "transcripts").rglob("*.json*")}
    lost = sorted(labels.keys() - transcripts.keys())
    if lost:
        raise SessionCloseError(f"No transcript for {', '.join(lost)}.", "Add it, or remove its labels.")
    stems = [stem for stem in labels if events is None or (events / f"{stem}.json").is_file()]
    if not stems:
        raise SessionCloseError(f"{events} holds no events for this corpus.", "Name each file <transcript stem>.json.")
    runs = []
    for stem in stems:
        if events:
            source = ["--events", str(events / f"{stem}.json")]
        else:
            source = ["--extractor", extractor]
        runs.append(_run(transcripts[stem], source))
    suspects = []
    for run in runs:
        suspects += _suspects(run, labels[run.stem])
    score = runpy.run_path(str(corpus / "score.py"))["score"]
    scores = score({run.stem: run.bullets for run in runs}, corpus / "labels")
    ticked = sum(len(run.ticked) for run in runs)
    brief_bytes = sum(run.brief_bytes for run in runs)
    transcript_bytes = sum(run.transcript_bytes for run in runs)
    return {
        "source": str(events or extractor),
        "sessions": len(runs),
        "sessions_without_events": sorted(labels.keys() - set(stems)),
        **scores,
        "ticked_per_session": round(ticked / len(runs), 1),
        "most_changes": max(len(run.bullets) for run in runs),
        "brief_share": round(brief_bytes / transcript_bytes, 4),
        "ticked_like_never": suspects,
    }


def _run(transcript: Path, source: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        project = Path(folder, "project")
        project.mkdir()
        session = [str(project), "--transcript", str(transcript)]
        brief = _command(home, "brief", *session)
        proposal = _command(home, "propose", *session, *source, "--memory-file", str(project / "memory.md"), "--json")
    all_changes = json.loads(proposal)["changes"]
    changes = [change for change in all_changes if change["origin"] == "event" and change["after"]]
    bullets = [change["after"] for change in changes]
    ticked = [change["after"] for change in changes if change["selected"]]
    return Run(transcript.stem, bullets, ticked, len(brief), transcript.stat().st_size)


def _command(home: Path, *arguments: str) -> bytes:
    # The user's environment passes through, so that a key works.
    environment = os.environ | {"SESSION_CLOSE_HOME": str(home)}
    command = [sys.executable, "-m", "session_close", *arguments]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode("utf-8", "replace").strip()
        raise SessionCloseError(f"`session-close {arguments[0]}` failed on {Path(arguments[3]).name}:", cause)
    return done.stdout


def _suspects(run: Run, labels: Path) -> list[dict[str, Any]]:
    """List the ticked changes that resemble a `never` item. Words cannot show negation, so a person decides."""
    labelled = json.loads(labels.read_text(encoding="utf-8"))
    nevers = [never["claim"] for never in labelled.get("never", [])]
    suspects = []
    for bullet in run.ticked:
        alike = [never for never in nevers if _resembles(bullet, never)]
        if alike:
            suspects.append({"session": run.stem, "ticked": bullet, "never": alike})
    return suspects


def _resembles(bullet: str, never: str) -> bool:
    shared = terms(bullet) & terms(never)
    return len(shared) >= _RESEMBLANCE * len(terms(never))


def _render(report: dict[str, Any]) -> str:
    lines = [
        f"{report['source']} on {report['sessions']} labelled sessions",
        f"  must recall           {report['must_recall']:.2f}",
        f"  precision             {report['precision']:.2f}",
        f"  changes a session     {report['bullets_per_session']} "
        f"({report['ticked_per_session']} ticked, at most {report['most_changes']})",
        f"  characters a session  {report['chars_per_session']}",
        f"  brief / transcript    {report['brief_share']:.1%}",
    ]
    missing = report["sessions_without_events"]
    if missing:
        lines.append(f"Not scored, for lack of an events file: {', '.join(missing)}")
    lines.append(f"\nTicked changes that resemble a `never` item, to be read: {len(report['ticked_like_never'])}")
    for suspect in report["ticked_like_never"]:
        lines += [f"  {suspect['session']}", f"    ticked: {one_line(suspect['ticked'])}"]
        lines += [f"    never: {one_line(never)}" for never in suspect["never"]]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())
