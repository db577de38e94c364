"""Passwords as people write them. Each is put together when the tests run, and `@@` is its place in a frame."""

import subprocess
import sys

import pytest

from session_close.redact import redact
from session_close.redact.positions import places
from session_close.redact.scan import MARK

STRONG = ("Otter" + "5172!", "Tr" + "0ub!e#x$9", "winter" + "2031")
WEAK = ("walrus" + "7", "marma" + "lade")

# Frames that leave no doubt, whatever the value looks like
CERTAIN = [
    "CREATE USER 'app'@'%' IDENTIFIED BY '@@';", "ALTER USER app IDENTIFIED WITH caching_sha2_password BY '@@';",
    "CREATE USER scott IDENTIFIED BY @@;", "create role app with login password '@@';",
    "ALTER USER app WITH ENCRYPTED PASSWORD '@@';", "SET PASSWORD FOR 'app'@'localhost' = '@@';",
    "CREATE LOGIN app WITH PASSWORD = N'@@';", "UPDATE users SET hash = crypt('@@', gen_salt('bf'));",
    "- name: DB_PASSWORD\n  value: @@", '- name: REDIS_PASS\n  value: "@@"\n- name: PORT',
    '{\n  "name": "DB_PASSWORD",\n  "value": "@@"\n}', '{"name": "password", "value": "@@"}',
    '<add key="SmtpPassword" value="@@" />', '<property name="connection.password">@@</property>',
    "<key>Password</key>\n<string>@@</string>", 'name  = "DB_PASSWORD"\n  value = "@@"',
    "az keyvault secret set --name db-password --value @@", "ParameterKey=DbPassword,ParameterValue=@@ --region x",
    "define('DB_PASSWORD', '@@');", 'os.getenv("DB_PASSWORD", "@@")', "process.env.DB_PASSWORD || '@@'",
    "${DB_PASSWORD:-@@}", '#define WIFI_PASSWORD "@@"', 'char password[] = "@@";', 'var password string = "@@"',
    'password <- "@@"', 'DriverManager.getConnection(url, "app", "@@")', "mysqli_connect('db', 'app', '@@', 'shop')",
    "new PDO($dsn, 'app', '@@')", 'WiFi.begin("home", "@@");', 'ConvertTo-SecureString "@@" -AsPlainText -Force',
    "app:@@@tcp(db:3306)/app", 'sql.Open("mysql", "app:@@@/shop")', "sqlplus scott/@@@orcl", "db:5432:shop:app:@@",
    "redis-cli -h cache -a @@ ping", "mongosh -u app -p '@@' shop", "sqlcmd -S db -U sa -P @@", "mariadb -uroot -p@@",
    "ldapsearch -x -D cn=admin -w @@ -b dc=shop", "unzip -P @@ a.zip", "7z x -p@@ a.7z", "smbclient //nas/a -U me%@@",
    "openssl pkcs12 -export -passout pass:@@", "keytool -list -storepass @@ -v", "htpasswd -bc .htpasswd me @@",
    "rabbitmqctl add_user app @@", "az login -u me -p @@", "docker login example.com -u me -p @@", "requirepass @@",
    "mysql -h db \\\n  -p@@ shop", "http -a me:@@ example.com", "gh secret set DEPLOY --body @@",
    'echo "@@" | sudo -S apt update', "echo @@ | docker login -u me --password-stdin", "sudo -S ls <<< '@@'",
    "printf '%s' '@@' | gh auth login --with-token", "echo 'root:@@' | chpasswd", "pw: @@", "DB_PW=@@", "dbpass=@@",
]  # fmt: skip
# Frames that also hold ordinary words, so the value must look like a password
LIKELY = [
    "The admin password:\n@@", "Password:\n\n```\n@@\n```", "password: |\n  @@\nport: 1", "| Password | @@ |",
    "password for staging: @@", "I changed the password on the router, it's @@ now", "use @@ as the password",
    "login: admin / @@", "creds are me@example.com / @@.", "log in as admin:@@", "user me pass @@", "pwd: @@",
    'smtp.login("me", "@@")', "requests.get(url, auth=('me', '@@'))", 'user.setPassword("@@")',
    "page.fill('#password', '@@')", 'if (password === "@@")', "ENV DB_PASSWORD @@", "net user me @@ /add",
    "app:@@@db.example.com:5432/shop", "jdbc:oracle:thin:scott/@@@db:1521/orcl", "tool -u me -p @@", 'psk="@@"',
    "machine example.com login me password @@", "- name: API_TOKEN\n  value: @@", "AUTH @@",
    "the secret is @@", '{"value": "@@", "name": "DB_PASSWORD"}', "log in with admin and @@",
    "Das Passwort ist @@.", "Kennwort: @@", "le mot de passe est @@", "mot de passe : @@", "la contraseña es @@",
    "senha: @@", "wachtwoord=@@", "hasło: @@", "Пароль от базы: @@", "数据库密码是@@，别外传", "密码：@@",
    "パスワードは@@です", "비밀번호는 @@ 입니다", "şifre: @@", "mật khẩu là @@",
]  # fmt: skip


def assert_only_the_secret_goes(frame, secret):
    assert redact(frame.replace("@@", secret, 1)) == frame.replace("@@", MARK, 1)


@pytest.mark.parametrize("frame", CERTAIN)
def test_any_value_goes_from_a_place_that_only_holds_passwords(frame):
    for secret in STRONG + WEAK:
        assert_only_the_secret_goes(frame, secret)


@pytest.mark.parametrize("frame", LIKELY)
def test_a_value_that_looks_like_a_password_goes_from_a_likely_place(frame):
    for secret in STRONG:
        assert_only_the_secret_goes(frame, secret)


@pytest.mark.parametrize(
    "text",
    [
        "Users are identified by their email.", "Rows are identified by `user_id`.", 'it is identified by "name"',
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:", "- name: DB_PASSWORD\n  value: ${DB_PASSWORD}",
        'fields = ["password", "email"]', 'os.getenv("DB_PASSWORD", "")', '("DB_PASSWORD", "DB_USER")',
        "${DB_PASSWORD:?missing}", 'echo "$PASSWORD" | sudo -S ls', "echo done | sudo tee log",
        "mysql -u root -p shop",
        "docker run -u 1000 -p 8080:80 app", "docker run --name mongo -p 27017:27017 mongo", "mkdir -p build2024",
        "rsync redis -a backup/", "git@github.com:team/shop.git", "image: node:alpine3@sha256:0a1b", "npm:left@1.2.3",
        "uses: actions/checkout@v4", "mailto:team@example.com", "Reset the password:\n1. Open the settings",
        "password:\n  type: string", "Password reset was fixed in 3f9c2ab, see shop#1234",
        "| password | varchar(255) |",
        "The password is hashed with PBKDF2 and SHA256, then Base64 encoded.", "password rules need bcrypt@5.1.0",
        "send the password to ops2@example.com", "Das Passwort ist falsch.", "密码使用 bcrypt 加密", "pwd && ls -a",
        "login(user, password)", 'emit("login", "success")', "root: src/app2024/main.go", "pin 1234 packages",
        r'echo -e "\033[32mgreen\033[0m"', "a\x00b\u200bc\r\n",
    ],
)  # fmt: skip
def test_lookalikes_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize("code", ["\x1b[01;31m\x1b[K", "\x1b(B\x1b[m", "\x1b]8;;https://example.com\x07", "\x9b0m"])
def test_terminal_escapes_go_and_hide_nothing(code):
    token = "ghp_" + "x7Kq2" * 8
    assert redact(f"all {code}green{code}") == "all green"
    assert redact(f"use {code}{token[:9]}{code}{token[9:]}") == f"use {MARK}"
    assert redact(f"DB_{code}PASSWORD{code}={STRONG[0]}") == f"DB_PASSWORD={MARK}"


@pytest.mark.parametrize("code", ["\\u001b[32m", "\\033[0m", "\x00", "\x07", "\u200b", "\u202e"])
def test_spelled_colours_and_invisible_characters_hide_nothing(code):
    assert redact(f"DB_PASS{code}WORD{code}={STRONG[0]}") == f"DB_PASSWORD={MARK}"


def test_no_place_takes_quadratic_time():
    """Quadratic time would take hours here, so the timeout is no measure of speed."""
    units = list({place.words.split()[0] + " ": None for found in places().values() for place in found})
    units += ["a:b@", "\x1b]", "\x1b[1", "密码", "password\n", "mysql -p$(", "pw'", "login/", "\\e["]
    hints = "-u -p | <<< ' \" set password net user http -a chpasswd "
    program = "import sys\nfrom session_close.redact import redact\n"
    program += f"for unit in {units!a}: redact({hints!r} + unit * (60_000 // len(unit)))"
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


@pytest.mark.parametrize("value", STRONG)
@pytest.mark.parametrize(
    "frame",
    [
        'expect "Password:"\nsend "@@\\r"',
        'expect {\n  "*assword*" { send -- "@@\\n"; exp_continue }\n}',
        'expect -re {[Pp]assword: }\nexp_send "@@\\r"',
        "child.expect('Enter passphrase for key', timeout=5)\nchild.sendline('@@')",
        "net use Z: //nas/share /user:me @@",
        "User.objects.create_user('me', 'me@example.com', '@@')",
        "User.objects.create_superuser('me', '', '@@')",
        'variable "db_password" {\n  type    = string\n  default = "@@"\n}',
        "| Role | Password | Since |\n|---|:-:|---|\n| clerk | `@@` | build2031 |\n| guest | none |\n| owner | @@ | |",
    ],
)
def test_a_password_in_a_script_or_a_table_is_redacted(frame, value):
    assert redact(frame.replace("@@", value)) == frame.replace("@@", MARK)


@pytest.mark.parametrize(
    "text",
    [
        'expect "Password:"\nsend "$env(DB_PASSWORD)\\r"',
        'expect "Password:"\nsend "$secret\\r"\nexpect "$ "\nsend "uptime\\r"',
        'We expect the password form to send "reset-requested" events',
        "All tests pass: 1432/1432",
        "pass: 99.5%",
        "| Page | Password |\n|---|---|\n| admin2031 | required |",
    ],
)
def test_what_only_stands_near_a_password_stays(text):
    assert redact(text) == text


def test_a_password_in_a_quoted_expect_script_is_redacted():
    frame = 'expect -c "spawn ssh db; expect \\"password:\\"; send \\"@@\\r\\""'
    assert STRONG[0] not in redact(frame.replace("@@", STRONG[0]))
