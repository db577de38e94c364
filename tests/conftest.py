import gc
import os
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

KEPT = ("SYSTEMROOT", "SESSION_CLOSE_CORPUS", "SESSION_CLOSE_CLIENTS", "SESSION_CLOSE_TEST_MODEL")
AGENT_PROGRAMS = ("claude", "codex", "gemini", "copilot", "opencode", "cursor-agent")


@pytest.fixture(scope="session")
def search_path(tmp_path_factory):
    """PATH without the developer's own agents, which a test must never start."""
    folders = []
    for folder in map(Path, os.environ["PATH"].split(os.pathsep)):
        if any((folder / name).exists() for name in AGENT_PROGRAMS):
            mirror = tmp_path_factory.mktemp("bin")
            for program in folder.iterdir():
                if program.name not in AGENT_PROGRAMS:
                    (mirror / program.name).symlink_to(program)
            folder = mirror
        folders.append(str(folder))
    return os.pathsep.join(folders)


@pytest.fixture(scope="session")
def git_settings(tmp_path_factory):
    """Git without its sample hooks, and without the housekeeping that it starts after each commit and fetch."""
    template = tmp_path_factory.mktemp("template")
    (template / "description").touch()
    for name in ("hooks", "info"):
        (template / name).mkdir()
    return (
        "[user]\nname = Dev\nemail = dev@example.com\n"
        f"[init]\ndefaultBranch = main\ntemplateDir = {template.as_posix()}\n"
        "[maintenance]\nauto = false\n[receive]\nautogc = false\n"
    )


def pytest_xdist_auto_num_workers():
    """Many tests wait, for a server or a screen, so two share each core."""
    return min(2 * (os.cpu_count() or 1), 16)


def pytest_collection_finish():
    """As in the command itself, collect seldom. Otherwise each pass walks over every test and every library."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, search_path, git_settings):
    """A throwaway home and a clean environment. The working folder is that home."""
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(git_settings)
    for name in list(os.environ):
        if name not in KEPT and not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in {"HOME": folder, "USERPROFILE": folder, "PATH": search_path, "LANG": "C.UTF-8"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("TZ", "UTC")
    if hasattr(time, "tzset"):
        time.tzset()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def corpus():
    """A folder of public transcripts and memory files, which the project does not ship."""
    if not os.environ.get("SESSION_CLOSE_CORPUS"):
        pytest.skip("SESSION_CLOSE_CORPUS is not set")
    return Path(os.environ["SESSION_CLOSE_CORPUS"])


@pytest.fixture
def shop(home, tmp_path_factory):
    """A git repository to work in. It is a copy with new file times, since those tell one clone from another."""
    from tests import kit

    original = tmp_path_factory.getbasetemp() / "shop"
    if not original.exists():
        kit.repository(original)
    return shutil.copytree(original, home / "shop", copy_function=shutil.copy)
