"""Which lines an action brings up, and which it does not."""

import pytest

from session_close import Workspace
from tests import kit

MEMORY = """\
## Decisions
- Tax in `billing/tax.py` is rounded per line
- round_total rounds half to even
- `PaymentClient` is never built twice
- slugify keeps dots
- Everything in `infra/network/` is applied by hand
- The SAP CSV has no header row

## Gotchas
- `npm run e2e` needs the VPN
- make deploy takes ten minutes
- "relation <name> does not exist" means the migrations did not run
- `go: command not found`: add /usr/local/go/bin to PATH
- ECONNRESET from the mail sandbox is harmless
- ~~`scripts/seed.sh` wipes the database~~

## Backlog
- [x] Split `billing/tax.py`
"""


@pytest.fixture
def recalled(shop):
    kit.memory_file(shop, MEMORY)

    def cues(source=None, **action):
        if source is not None:
            kit.commit(shop, "Add", {action["file"]: source})
        return [line.cue for line in Workspace(cwd=shop).recall(**action)]

    return cues


@pytest.mark.parametrize(
    ("file", "source", "cues"),
    [
        ("src/billing/tax.py", "", ["billing/tax.py"]),
        ("shipping/tax.py", "", []),
        ("a.py", "class Cart:\n    async def round_total(self): ...\n", ["round_total"]),
        ("a.py", "total = cart.round_total()\nif round_total(x):\n    pass\n", []),
        (
            "a.go",
            "func (c *Cart) round_total() int {\n}\ntype PaymentClient struct {\n}\n",
            ["round_total", "PaymentClient"],
        ),
        ("a.ts", "export const slugify = (text) => text\n", ["slugify"]),
        ("A.java", "class A {\n  public int round_total(int x) {\n  }\n}\n", ["round_total"]),
        ("a.rs", "pub(crate) fn round_total() {}\n", ["round_total"]),
        ("infra/network/vpc.tf", "", ["infra/network/"]),
        ("out.py", '"""Writes the CSV for SAP."""\n', ["CSV SAP"]),
        ("out.py", '"""Writes a CSV."""\n', []),
        ("notes.md", "def round_total():\n", []),
    ],
)
def test_a_file_brings_up_the_lines_that_name_it_or_what_it_defines(recalled, file, source, cues):
    assert recalled(source, file=file) == cues


@pytest.mark.parametrize(
    ("command", "cues"),
    [
        ("cd web && CI=1 npm run e2e -- --headed", ["npm run e2e"]),
        ("npm run lint", []),
        ("sudo make -j4 deploy", ["make deploy"]),
        ("echo 'npm run e2e'", []),
        ("git commit -F- <<EOF\nnpm run e2e\nEOF", []),
        ("./scripts/seed.sh", []),
    ],
)
def test_a_command_brings_up_the_lines_that_name_it(recalled, command, cues):
    assert recalled(command=command) == cues


def test_reading_through_the_shell_is_reading(recalled, shop):
    kit.commit(shop, "Add", {"billing/tax.py": ""})
    assert recalled(command="cd billing && sed -n 1,80p tax.py") == ["billing/tax.py"]
    assert recalled(command="git add . billing/tax.py") == []


@pytest.mark.parametrize(
    ("error", "cue"),
    [
        ('ERROR:  relation "orders" does not exist', "relation <name> does not exist"),
        ("/bin/bash: line 1: go: command not found", "go: command not found"),
        ("zsh:1: command not found: go", "go: command not found"),
        ("Error: read ECONNRESET", "ECONNRESET"),
        ("bash: cargo: command not found", None),
    ],
)
def test_an_error_brings_up_its_way_out(recalled, error, cue):
    assert recalled(error=error) == ([cue] if cue else [])


@pytest.mark.parametrize("named", ["./docs/Price Lists/2024 spring.csv", "docs/Price Lists/", "Price Lists/"])
def test_a_path_with_spaces_is_one_cue(shop, named):
    files = ["docs/Price Lists/2024 spring.csv", "ops/till.tf", "spring.csv"]
    kit.commit(shop, "Add", dict.fromkeys(files, ""))
    kit.memory_file(shop, f"- `{named}` and `ops/till.tf` are exported from the till\n")
    found = [[line.cue for line in Workspace(cwd=shop).recall(file=file)] for file in files]
    assert found == [[named.removeprefix("./")], ["ops/till.tf"], []]


def test_a_prompt_counts_by_what_it_names_and_not_by_its_words(recalled):
    assert recalled(prompt="Why does tax.py call round_total?") == ["billing/tax.py", "round_total"]
    assert recalled(prompt="The tax is rounded wrongly, and the header row is missing") == []


def test_a_cue_that_many_lines_or_files_share_is_none(shop):
    kit.commit(shop, "Add", {f"{name}/index.ts": "" for name in "abcde"})
    lines = [f"- `store.py` keeps thing {n}\n" for n in range(12)] + ["- `index.ts` only re-exports\n"]
    kit.memory_file(shop, "".join(lines) + "- `a/index.ts` starts the server\n")
    assert Workspace(cwd=shop).recall(file="store.py") == []
    assert [line.cue for line in Workspace(cwd=shop).recall(file="a/index.ts")] == ["a/index.ts"]


def test_every_file_of_memory_counts_and_a_hand_edit_shows_at_once(shop):
    folder = kit.memory_file(shop, "# shop\n").parent
    assert kit.run("recall", "--file", "db.py", "--json", cwd=shop).json == {"lines": []}
    (folder / "feedback_db.md").write_text("---\ntype: feedback\n---\n\nDo not mock `db.py` in tests.\n")
    line = {"text": "Do not mock `db.py` in tests.", "file": str(folder / "feedback_db.md"), "cue": "db.py"}
    assert kit.run("recall", "--file", "db.py", "--json", cwd=shop).json == {"lines": [line]}


@pytest.mark.parametrize(
    ("line", "action", "comes"),
    [
        ("The ledger rounds each line", {"file": "ledger.py"}, True),
        ("`round_total` rounds each ledger line", {"file": "ledger.py"}, False),
        ("The wrapper greps its settings", {"command": "grep -r x ."}, False),
        ("`tax.py` and `cart.py` change together", {"file": "cart.py"}, True),
        ("`tax.py` rounds what `cart.py` gives it", {"file": "cart.py"}, False),
        ("Prices are whole cents — `cart.py` once lost one", {"file": "cart.py"}, False),
        ("Prices are whole cents; see `shop/cart.py`", {"file": "shop/cart.py"}, True),
        ("Tests hang on a Mac; run `make clean`", {"command": "make clean"}, False),
        ("`npm test --watch` never ends", {"command": "tsc --watch"}, False),
        ("`--watch` never ends", {"command": "tsc --watch"}, True),
        ("`npm test` stops with `Error: no display found`", {"command": "npm test"}, False),
        ("`npm test` stops with `Error: no display found`", {"error": "Error: no display found"}, True),
        ("`lint --error-on-warnings` is slow", {"error": "$ lint --error-on-warnings"}, False),
        ("`*.proto` files need `buf generate` afterwards", {"file": "api/cart.proto"}, True),
        ("Stale `*.pyc` files break `make test`", {"command": "make test"}, True),
        ("`**/*.test.ts` run in a browser", {"file": "web/cart.test.ts"}, True),
        ("`**/*.test.ts` run in a browser", {"file": "web/cart.ts"}, False),
        ("`*_spec.rb` need the helper", {"file": "spec/cart_spec.rb"}, True),
        ("`gen/*.ts` is written by a script", {"file": "web/cart.ts"}, False),
        ("`pending` orders are not billed", {"prompt": "The review is pending"}, False),
        ("`round_total` is exact", {"prompt": "Plan the release. " * 40 + "Leave round_total alone"}, False),
        ("`round_total` is exact", {"error": "TypeError in round_total"}, True),
        ("`round_total` is exact", {"error": "Error: bad indent\n  x = round_total(y)"}, False),
    ],
)
def test_a_line_comes_with_what_it_is_about_and_not_with_what_it_mentions(shop, line, action, comes):
    kit.memory_file(shop, f"## Gotchas\n- {line}\n")
    assert bool(Workspace(cwd=shop).recall(**action)) == comes


@pytest.mark.parametrize(
    ("action", "cues"),
    [
        ({"file": "apps/web/src/7.ts"}, ["apps/web/"]),
        ({"file": "vendor/apps/web/a.ts"}, []),
        ({"command": "cd apps/web && pnpm test"}, ["apps/web/", "pnpm test"]),
        ({"command": "pnpm --filter @shop/web test"}, ["pnpm test"]),
        ({"command": "cd apps/api && pnpm test"}, []),
    ],
)
def test_a_line_about_a_package_holds_there_whatever_its_size_and_not_elsewhere(shop, action, cues):
    files = {f"apps/web/src/{number}.ts": "" for number in range(40)}
    kit.commit(shop, "Add", files | {"apps/web/package.json": "{}", "apps/api/package.json": "{}"})
    kit.memory_file(shop, "- `apps/web/` uses tabs\n- `pnpm test` needs a browser in `apps/web`\n")
    assert [line.cue for line in Workspace(cwd=shop).recall(**action)] == cues


@pytest.mark.parametrize("prompt", ["把round_total改掉", "round_totalが遅い", "tax.py에서", "แก้round_totalด้วย"])
def test_a_name_needs_no_space_beside_an_unspaced_script(recalled, prompt):
    assert len(recalled(prompt=prompt)) == 1


@pytest.mark.parametrize("own", ["app/(admin)/[[...slug]]/page.tsx", "routes/orders.$id.tsx", "[lang]/page.tsx"])
def test_a_route_path_is_one_cue(shop, own):
    kit.memory_file(shop, f"- The layout (see `{own}`) is cached\n")
    files = [own, "app/page.tsx", "routes/id.tsx"]
    found = [kit.run("recall", "--file", file, "--json", cwd=shop).json["lines"] for file in files]
    assert [[line["cue"] for line in lines] for lines in found] == [[own], [], []]


def test_a_line_that_names_only_a_wildcard_is_in_the_start_text_too(shop):
    kit.memory_file(shop, "## Gotchas\n- `*.staging.example.com` is reachable only over the VPN\n")
    assert "over the VPN" in kit.hook("start", shop)["additionalContext"]
