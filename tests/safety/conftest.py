import shutil

import pytest

from session_close.api.workspace import Workspace
from session_close.base import config
from tests import kit

MEMORY = "# Shop\n\n## Status\n\n- Deployed: staging\n\n## Backlog\n\n- [ ] Add OAuth\n"


class Scene:
    """A project with a memory file, a topic file and no index, and a waiting proposal that changes all three."""

    def __init__(self, shop):
        self.shop, self.store = shop, config.default_home()
        self.file = kit.memory_file(shop, MEMORY)
        self.folder, self.index = self.file.parent, self.file.with_name("MEMORY.md")
        self.topic = self.file.with_name("hosting.md")
        self.topic.write_bytes(b"---\ntype: project\n---\n\n- Hosted on Heroku\n")
        self.id = self.propose(
            kit.event("Auth uses JWT"),
            kit.event("Deployed: production", op="revise", target="Deployed: staging"),
            kit.event("Hosted on Fly", op="revise", target="Hosted on Heroku"),
        )

    def propose(self, *events):
        chat = kit.Chat(self.shop, *(event["quote"] for event in events))
        return Workspace(cwd=self.shop).propose(session=chat.id, events=list(events)).id

    def run(self, *arguments):
        return kit.run(*arguments, cwd=self.shop)

    def files(self):
        return kit.snapshot(self.folder)

    def save(self):
        """Returns a function that puts memory and the store back as they are now, keeping hard links."""
        saved = self.files() | kit.snapshot(self.store)

        def restore():
            shutil.rmtree(self.store)
            for path in self.files().keys() - saved.keys():
                path.unlink()
            for path, data in saved.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)

        return restore


@pytest.fixture
def scene(shop):
    return Scene(shop)
