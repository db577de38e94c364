from tests import kit


def offline(chat):
    found = kit.run("propose", "--session", chat.id, "--extractor", "rules", "--json", cwd=chat.cwd).json
    return [(change["after"], change["selected"]) for change in kit.stated(found)]


def committed(chat, message, files):
    """Have the session write the files and commit them."""
    for name, text in files.items():
        chat.write(chat.cwd / name, text)
    sha = kit.commit(chat.cwd, message, at=chat.at)
    return chat.tool("Bash", f"[main {sha[:7]}] {message}", command=f"git commit -am '{message}'")


def test_a_tag_comes_from_git(shop):
    chat = committed(kit.Chat(shop, "Cut the release"), "Set the version", {"VERSION": "1.2.0\n"})
    kit.git(shop, "tag", "v1.2.0")
    assert offline(chat) == [("Tagged v1.2.0", True)]


def test_dependencies_come_from_the_manifest_diff(shop):
    chat = kit.Chat(shop, "Upgrade the validator")
    kit.commit(shop, "Pin it", {"requirements.txt": "pydantic==1.10\n"}, at=chat.at - 30 * kit.DAY)
    committed(chat, "Upgrade the validator", {"requirements.txt": "pydantic==2.9\n"})
    assert offline(chat) == [("Dependencies: pydantic 1.10 → 2.9", True)]


def test_what_the_log_the_forge_and_the_task_list_hold_is_not_repeated(shop):
    chat = committed(kit.Chat(shop, "Accountants want a spreadsheet"), "Add CSV export", {"export.py": "x = 1\n"})
    chat.tool("Bash", "https://example.com/o/shop/pull/12", command="gh pr create -t 'Invoice export'")
    chat.tool("TodoWrite", todos=[{"content": "Paginate invoices", "status": "pending"}])
    assert offline(chat) == []
