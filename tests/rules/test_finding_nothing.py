from tests import kit

SAID = "Wir speichern die Bestellungen in Postgres."


def open_sessions(folder):
    return kit.run("stats", "--json", cwd=folder).json["open_sessions"]


def test_the_session_stays_open_until_a_model_has_read_it(shop):
    chat = kit.Chat(shop, SAID).write(shop / "db.py")

    found = kit.run("propose", "--extractor", "rules", "--json", cwd=shop).json
    assert found["id"] is None
    assert "stays open" in found["warnings"][0]
    assert open_sessions(shop) == 1

    kit.close(chat, kit.event("Bestellungen liegen in Postgres", SAID))
    assert open_sessions(shop) == 0


def test_a_closed_session_is_not_opened_again(shop):
    chat = kit.Chat(shop, SAID).write(shop / "db.py")
    kit.close(chat, kit.event("Bestellungen liegen in Postgres", SAID))

    found = kit.run("propose", "--transcript", chat.path, "--extractor", "rules", "--json", cwd=shop).json
    assert not any("stays open" in warning for warning in found["warnings"])
    assert open_sessions(shop) == 0
