"""Every secret here is made when the tests run, so that the repository holds none."""

import json
import random
import re
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from session_close.redact import redact
from session_close.redact.scan import MARK

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + "234567"
BASE64 = ALNUM + "+/"
URLSAFE = ALNUM + "-_"


def noise(size, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{size}{alphabet}{seed}").choices(alphabet, k=size))


def keys(seed):
    def part(size, alphabet=ALNUM):
        return noise(size, alphabet, seed)

    shapes = [
        ("sk-ant-api03-", 95, URLSAFE), ("sk-proj-", 120, URLSAFE), ("sk-", 48, ALNUM), ("sk-or-v1-", 64, HEX),
        ("ghp_", 36, ALNUM), ("gho_", 36, ALNUM), ("ghs_", 36, ALNUM), ("github_pat_", 82, ALNUM + "_"),
        ("glpat-", 20, URLSAFE), ("AKIA", 16, UPPER), ("ASIA", 16, UPPER), ("AIza", 35, URLSAFE),
        ("GOCSPX-", 28, URLSAFE), ("ya29.", 90, URLSAFE), ("xoxb-", 50, ALNUM + "-"), ("xapp-1-", 60, ALNUM),
        ("sk_live_", 24, ALNUM), ("rk_test_", 24, ALNUM), ("whsec_", 32, ALNUM), ("npm_", 36, ALNUM),
        ("pypi-AgEI", 90, URLSAFE), ("hf_", 34, string.ascii_letters), ("dop_v1_", 64, HEX), ("shpat_", 32, HEX),
        ("sq0atp-", 22, URLSAFE), ("dckr_pat_", 27, URLSAFE), ("lin_api_", 40, ALNUM), ("gsk_", 52, ALNUM),
        ("xai-", 80, ALNUM), ("r8_", 37, ALNUM), ("dapi", 32, HEX), ("sbp_", 40, HEX), ("ntn_", 46, ALNUM),
        ("hvs.", 90, URLSAFE), ("dp.pt.", 43, ALNUM), ("AGE-SECRET-KEY-1", 58, UPPER), ("SK", 32, HEX),
        ("ATATT3", 180, URLSAFE), ("PMAK-", 59, HEX), ("sntrys_", 70, ALNUM), ("123456789:AA", 33, URLSAFE),
    ]  # fmt: skip
    return [prefix + part(size, alphabet) for prefix, size, alphabet in shapes] + [
        f"SG.{part(22, URLSAFE)}.{part(43, URLSAFE)}",
        f"eyJ{part(33, URLSAFE)}.eyJ{part(80, URLSAFE)}.{part(43, URLSAFE)}",
        f"M{part(23)}.{part(6)}.{part(27)}",
        f"{part(32, HEX)}-us12",
    ]


@pytest.mark.parametrize("frame", ["{}", "Use {}.", '["{}"]', "one\\n{}\\ntwo", "İ これ{}です", "x%3D{}&y=1"])
def test_known_formats_go_whole_with_no_context(frame):
    for seed in range(20):
        for key in keys(seed):
            assert redact(frame.format(key)) == frame.format(MARK), key


PASSWORD_FRAMES = [
    "DB_PASSWORD=@@", "export PGPASSWORD='@@' && psql", 'password = "@@"', '{"password": "@@", "port": 1}',
    '{\\"password\\": \\"@@\\"}', "db:\n  password: @@\n  port: 1", "login --password @@ --verbose",
    "login --password=@@", "postgres://app:@@@db.example.com:5432/shop?ssl=1", "redis://:@@@localhost",
    "Server=db;Pwd=@@;Database=shop", "The password is @@.", "the password for the staging db is @@, I think",
    "mysql -u root -p@@ shop", "curl -u admin:@@ https://example.com", "sshpass -p @@ ssh box",
    "<password>@@</password>", "**Password:** @@", "SMTP_PASS=@@", "docker login -u me -p @@",
    "config['password'] = '@@'", "my passphrase is `@@`",
]  # fmt: skip
TOKEN_FRAMES = [
    "API_KEY=@@", "aws_secret_access_key = @@", '"clientSecret": "@@"', "Authorization: Bearer @@",
    "-H 'authorization: Basic @@'", "X-Api-Key: @@", "https://example.com/a?access_token=@@&page=2",
    "https://@@@example.com/repo.git", "Cookie: sid=@@", "deploy --token @@", "my API key is @@",
    "SECRET_KEY_BASE=@@", "DATADOG_KEY=@@", "https://hooks.slack.com/services/T01/B02/@@", "_authToken=@@",
    'api_key: str = "@@"', "https://example.com/blob?sv=1&sig=@@",
]  # fmt: skip


@pytest.mark.parametrize("frame", PASSWORD_FRAMES)
def test_a_password_goes_and_its_surroundings_stay(frame):
    for secret in ("walrus" + "7", "Tr" + "0ub!e#x$9", "p@" + "ss-w0rd", "marma" + "lade", noise(24)):
        assert redact(frame.replace("@@", secret, 1)) == frame.replace("@@", MARK, 1)


@pytest.mark.parametrize("frame", TOKEN_FRAMES)
def test_a_named_token_goes_even_if_it_looks_like_a_hash(frame):
    for secret in (noise(32), noise(40, HEX), noise(180)):
        assert redact(frame.replace("@@", secret, 1)) == frame.replace("@@", MARK, 1)


def test_long_and_spaced_values_leave_no_tail():
    assert redact(f"TOKEN={noise(3000, HEX)} next") == f"TOKEN={MARK} next"
    assert redact(f'token: "{noise(3000, HEX)}"') == f'token: "{MARK}"'
    assert redact('password = "' + "blue horse " + 'in snow"') == f'password = "{MARK}"'


def test_a_random_string_goes_only_near_a_telling_word():
    first, second = noise(40, BASE64), noise(44)
    assert redact(f"the credentials you wanted:\n{first}\n{second}") == f"the credentials you wanted:\n{MARK}\n{MARK}"
    assert redact(f"open document {second}") == f"open document {second}"


def pem_lines(kind):
    body = [noise(64, BASE64, seed) for seed in range(6)] + [noise(10) + "=="]
    return [f"-----BEGIN {kind}PRIVATE KEY-----", *body, f"-----END {kind}PRIVATE KEY-----"]


@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\\\\n", " ", "\n+", "\n    12\t", '\\n" +\n  "', "\n> "])
@pytest.mark.parametrize("kept", [slice(None), slice(0, 4), slice(3, None)], ids=["whole", "no end", "no start"])
def test_a_private_key_goes_however_it_was_cut_or_escaped(kind, joint, kept):
    block = joint.join(pem_lines(kind)[kept])
    assert redact(f"Here it is:\n{block}\nKeep it safe.") == f"Here it is:\n{MARK}\nKeep it safe."


def test_a_private_key_cut_inside_a_line_leaves_no_stub():
    block = "\n".join(pem_lines("EC "))
    assert redact(block[:105]) == MARK
    assert redact(block[90:]) == MARK


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed the token refresh in {noise(40, HEX)}", f"auth commit: {noise(7, HEX)}",
        f"secret scan of sha256:{noise(64, HEX)}", "key: 3f2b8c1e-9a4d-4e6f-8b7a-1c2d3e4f5a6b",
        f'"node_modules/js-tokens": "sha512-{noise(86, BASE64)}=="', f"auth failed in toolu_01{noise(22)}",
        "token = get_token()", "max_tokens=4096", "TOKEN=$TOKEN", 'password: "${DB_PASSWORD}"', "API_KEY=<your-key>",
        "API_KEY=your-api-key-here", "token: ${{ secrets.GITHUB_TOKEN }}", "connect(password=password, user=user)",
        "password: str", "self.token = config.token", 'secret = os.environ["SECRET"]', "password = hashed_password",
        "The password is stored in the vault.", "The password is wrong.", "The password is required.",
        "The token is valid for 3600 seconds", "Passwords are hashed with argon2id", "use Bearer authentication",
        "Authorization: Bearer $TOKEN", "postgres://user:${PASSWORD}@db/shop", "http://localhost:3000/@scope/name",
        "ssh://git@example.com:22/repo.git", "private_key: ~/.ssh/id_ed25519", "PWD=/home/dev/shop",
        "--- PASS: TestLogin2 (0.01s)", "auth: src/components/OAuth2Provider/useAuthToken.tsx", "key=lambda x: x[0]",
        "sk-learn-compatible-estimators", "npm_config_registry_mirror", "token_count: 123456", "auth: OAuth2",
        "Files start with -----BEGIN PRIVATE KEY----- and end with -----END PRIVATE KEY----- as usual.",
        "auth is covered by TestNewHTTPConnSkipTLSVerify", "the token mock is fetchOidcJwksTestDouble",
        "docker run mysql -p3306:3306", "Token: expires after 15 minutes", 'fetch(url, {credentials: "include"})',
    ],
)  # fmt: skip
def test_ids_code_placeholders_and_prose_stay(text):
    assert redact(text) == text


PIECES = [
    "password", "token", "API_KEY", "secret", " is ", "=", ": ", '"', "'", " ", "\n", "\\n", "://", ":", "@", "&", "?",
    ";", ".", "-", "--", "Bearer ", "Cookie: ", "curl -u ", "walrus" + "7", "word", "İ", MARK, noise(24),
    noise(40, HEX), *keys(0)[::9], *pem_lines("")[::4],
]  # fmt: skip


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_redacting_twice_is_redacting_once(text):
    once = redact(text)
    assert redact(once) == once


def test_long_repetitive_input_finishes():
    """Quadratic time would take hours here, so the timeout is no measure of speed."""
    units = ["a", "aB3", "-", " ", "\\", "sk-", "eyJ-", "token", "password=", "://a:", "curl ", pem_lines("")[-1]]
    program = f"from session_close.redact import redact\nfor u in {units!r}: redact('key @' + u * (200_000 // len(u)))"
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from strings_in(child)


def test_ids_and_hashes_in_real_transcripts_stay(corpus):
    ids = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)[0-9a-f]{7,64})\b")
    seen = kept = 0
    for path in (corpus / "transcripts").rglob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            try:
                record = json.loads(line)
            except ValueError:
                continue
            for text in strings_in(record):
                if found := ids.findall(text):
                    after = redact(text)
                    seen += len(found)
                    kept += sum(one in after for one in found)
    assert seen > 1000
    assert kept / seen >= 0.999
