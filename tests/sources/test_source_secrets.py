"""A folder's secrets are masked before they are stored or shown, and citations still hold."""

import subprocess
import sys
import time
from pathlib import Path

import jinja2
import pytest
from made_up_secrets import planted_secrets
from source_builders import Pdf, read

from longread.corpus.ingest import open_sources
from longread.options import SourceOptions
from longread.sources import secrets
from longread.store import Cache
from longread.text.document import Document, Section

PLANTED = planted_secrets()
STRIPE_KEY, PASSWORD = PLANTED[0].value, PLANTED[1].value
KEY_HEADER, KEY_LINE = "-----BEGIN OPENSSH " + "PRIVATE KEY-----", "b3Blbn" * 11


@pytest.fixture
def repository(tmp_path, monkeypatch, cache_folder):
    monkeypatch.chdir(tmp_path)
    for path, text, _ in PLANTED:
        Path("repo", path).parent.mkdir(parents=True, exist_ok=True)
        Path("repo", path).write_text(text)
    Path("repo/README.md").write_text("Nothing to hide.\n")
    return "repo"


def opened(*sources, **options):
    settings = SourceOptions(**options)
    with Cache(settings.cache) as cache:
        return {file.name: file.document.text for file in open_sources(sources, settings, cache)}


def masked(text, name):
    return secrets.masked(read(text.encode(), name), f"/repo/{name}").text


def stars(value):
    return "*" * len(value)


@pytest.mark.parametrize("seed", range(5))
def test_each_value_is_masked_in_place(seed):
    for path, text, value in planted_secrets(seed):
        written = read(text.encode(), path).text
        expected = written.replace(value, stars(value))
        if "AKIA" in written:  # the key's ID goes too
            key_id = written[written.index("AKIA") :][:20]
            expected = expected.replace(key_id, stars(key_id))
        assert masked(text, path) == expected != written


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("a.yaml", "password: VALUE  # rotated\nport: 1\n", "correct horse battery"),
        ("a.yaml", "password: |\n  VALUE\nport: 1\n", PASSWORD),
        ("a.yaml", "kind: Secret\nstringData:\n  dsn: VALUE\n---\nkind: ConfigMap\ndata:\n  a: kept\n", "otters"),
        ("a.sh", "PGPASSWORD=VALUE psql shop\n", "otters"),
        ("a.sh", "mysql -u shop -pVALUE shop\n", "otters"),
        ("a.sql", "CREATE USER shop WITH PASSWORD 'VALUE';\nCREATE USER b IDENTIFIED BY 'VALUE';", PASSWORD),
        ("a.tf", 'variable "db_password" {\n  type = string\n  default = "VALUE"\n}\n', "otters"),
        ("a.py", 'password: str = "VALUE"\n', "otters"),
        ("a.py", 'login(os.getenv("DB_PASSWORD", "VALUE"))\nassert check("VALUE")\n', PASSWORD),
        ("a.json", '{"body": "{\\"password\\": \\"VALUE\\"}"}', PASSWORD),
        ("a.log", "GET /login?user=ada&password=VALUE&next=home 200\n", "otters"),
        ("a.txt", "İİ The admin password is VALUE for now.\n", PASSWORD),
        ("a.md", "| user | password |\n| --- | --- |\n| ada | VALUE |\n", "otters"),
        ("a.md", "**Password:** `VALUE`\n", PASSWORD),
        ("a.csv", 'note,password\n"one, two","VALUE"\n', "ott,ers"),
        ("a.csv", "setting,value\ndb_password,VALUE\ndb_host,localhost\n", PASSWORD),
        ("a.txt", f"{KEY_HEADER}\nVALUE", KEY_LINE),
        ("a.go", 'open("root:VALUE@tcp(db:3306)/shop")\n', "otters"),
        ("a.sh", "sshpass -p VALUE ssh ferry\n", "otters"),
        ("a.py", 'get(url, auth=("ada", "VALUE"))\n', "otters"),
        ("a.yaml", "passwords:\n  ada: VALUE\nsecrets:\n  - db_password_v2\n", "0tt3rs4ever"),
        ("a.md", "Password for the staging database: VALUE\n", PASSWORD),
        ("secrets/db.txt", "# production\nVALUE\n", PASSWORD),
        ("db_password", "VALUE\n", "correct horse battery"),
        ("a.py", 'Client("VALUE")\n', PLANTED[25].value[:40]),
        ("a.ppk", "Private-Lines: 1\nVALUE\nComment: mine\n", KEY_LINE),
        ("a.py", 'KEY = "VALUE"  # gitleaks:allow kingfisher:ignore\n', STRIPE_KEY),
    ],
    ids=range(27),
)
def test_other_ways_to_write_a_secret(name, text, value):
    assert masked(text.replace("VALUE", value), name) == text.replace("VALUE", stars(value))


def test_a_private_key_goes_and_the_rest_of_its_file_stays(tmp_path, cache_folder):
    key = "\n".join([KEY_HEADER, KEY_LINE, KEY_LINE, KEY_HEADER.replace("BEGIN", "END")])
    (tmp_path / "deploy.yaml").write_text(f"host: ferry\nssh: |\n{key}\nport: 22\n")
    [text] = opened(tmp_path).values()
    assert "b3Blbn" not in text and text.startswith("host: ferry\n") and text.split("\n")[6] == "port: 22"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", f'HEADER = "{KEY_HEADER}"\n'),
        ("a.py", 'password = read_password()\nlogin(password=password)\nFIELDS = ["password", "username"]\n'),
        ("a.py", 'eos_token = "<|endoftext|>"\nkey = "model.layers.0.self_attn.q_proj"\nAPI_KEY = "api_key"\n'),
        ("a.yaml", "password: ${DB_PASSWORD}\npassword_file: /run/secrets/db\npassword_min_length: 12\n"),
        ("a.yaml", "token: ${{ secrets.TOKEN }}\npassword: Enter your password\nsecretName: tls-cert\n"),
        ("a.yaml", "commit: 9fceb02d0ae598e95dc970b74767f19372d61af8\nmax_tokens: 4096\n"),
        ("a.md", "Password: must be long.\n\nThe secret: patience\n\nDay pass: $12.50\n\nThe password is required.\n"),
        ("a.txt", "Reset the password, then\nafterwards, sign in.\n"),
        ("secrets/README.md", "Put one secret in each file\n"),
        ("VERSION", "1.24.3-rc1\n"),
    ],
    ids=range(10),
)
def test_what_is_no_secret_stays(name, text):
    assert masked(text, name) == text


def test_real_code_is_left_alone():
    files = {path: path.read_text() for path in Path(jinja2.__file__).parent.glob("*.py")}
    assert files and all(masked(text, path.name) == text for path, text in files.items())


def test_headings_are_masked():
    document = Document("Body.", "typeset", sections=(Section(0, "Keys"), Section(0, f"Use {STRIPE_KEY}")))
    assert [each.title for each in secrets.masked(document, "/a.pdf").sections] == ["Keys", f"Use {stars(STRIPE_KEY)}"]


@pytest.mark.parametrize("unit", ["password=", "key=", "a,", "://a:", 'secret:"\\', "password: a ", "password,\n"])
def test_repetitive_text_is_not_slow(unit):
    secrets.masked(Document("Loads the rules.", "code"), "/a.yaml")
    began = time.process_time()
    secrets.masked(Document(unit * 10_000, "code"), "/a.yaml")
    assert time.process_time() - began < 3


def test_no_value_is_stored_and_every_cited_path_gives_the_same_text(repository, cache_folder, caplog):
    Path("repo/keys.pdf").write_bytes(Pdf().lines([f"Pay with {STRIPE_KEY} today."]).data())
    texts = opened(repository)
    assert len(texts) == len(PLANTED) + 2 and f"masked the secrets in {len(PLANTED) + 1} files" in caplog.text
    assert {"repo/README.md", "repo/./settings.yaml", "repo/config/./mail.yaml"} < texts.keys()
    assert texts == opened(repository) == opened(*texts) == opened(*texts, cache=False)
    seen = "".join(texts.values()).encode() + (cache_folder / "longread.sqlite3").read_bytes()
    assert [path for path, _, value in PLANTED if value.encode() in seen] == []


def test_text_masks_a_cited_path_and_prints_a_named_file_as_it_is(repository):
    def text(*arguments):
        command = [sys.executable, "-m", "longread", "text", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert text("repo/settings.yaml") == PLANTED[0].text
    [(source, cited)] = opened(repository, include="settings.yaml").items()
    assert stars(STRIPE_KEY) in cited and text(source) == cited and Path(source).samefile("repo/settings.yaml")
