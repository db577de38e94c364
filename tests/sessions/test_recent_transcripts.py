"""Finding the last few transcripts without looking into the rest."""

import json
import os
import time

from session_close.agents import discovery
from tests import kit


def test_discovery_can_be_narrowed_to_the_newest_files_of_each_agent(shop, home):
    now = time.time()
    chats = [kit.Chat(shop, "Hello", at=now - hours * 3600) for hours in range(1, 6)]
    for day in range(1, 6):
        rollout = home / f".codex/sessions/2026/01/0{day}/rollout-2026-01-0{day}T09-00-00-codex{day}.jsonl"
        rollout.parent.mkdir(parents=True)
        rollout.write_text(json.dumps({"type": "session_meta", "payload": {"id": f"codex{day}", "cwd": str(shop)}}))
        os.utime(rollout, (now - day * kit.DAY,) * 2)

    def found(**narrowing):
        return [transcript.id for transcript in discovery.discover(under=[str(shop)], **narrowing)]

    assert found(most=2) == [chats[0].id, chats[1].id, "codex1", "codex2"]
    assert found(most=9, since=now - 1.5 * 3600) == [chats[0].id]
    assert found(most=9) == found()
