"""Files that hold made-up secrets. The values are drawn at run time, so that no scanner takes this file for a leak."""

import base64
import json
import random
import string
import zlib
from typing import NamedTuple

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


class Planted(NamedTuple):
    path: str
    text: str
    value: str


def planted_secrets(seed=0):
    rng = random.Random(seed)

    def draw(length, alphabet=ALPHANUMERIC):
        return "".join(rng.choices(alphabet, k=length))

    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    def password():
        return f"{rng.choice(['Maple', 'Harbor', 'Quartz'])}-{draw(5)}{rng.randrange(10, 99)}!{draw(3)}"

    def github_token():
        body = draw(30)
        checksum, digits = zlib.crc32(body.encode()), string.digits + string.ascii_uppercase + string.ascii_lowercase
        return "ghp_" + body + "".join(digits[checksum // 62**place % 62] for place in reversed(range(6)))

    def web_token():
        parts = {"alg": "HS256", "typ": "JWT"}, {"sub": draw(12), "iss": "billing"}
        return ".".join([*(encoded(json.dumps(part)).rstrip("=") for part in parts), draw(43)])

    key_id = "AKIA" + draw(16, string.ascii_uppercase + "234567")
    private_key = "-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----\n".format("PRIVATE KEY", draw(256))
    slack_token = "-".join(["xox" + "b", draw(12, string.digits), draw(13, string.digits), draw(24)])
    files = {
        "settings.yaml": ("payments:\n  currency: EUR\n  stripe: VALUE\n", "sk_" + "live_" + draw(24)),
        "config/mail.yaml": ("smtp:\n  host: mail.internal\n  password: VALUE\n", password()),
        "config/app.ini": ("[service]\nretries = 4\napi_key = VALUE\n", draw(32, HEX)),
        "config/db.toml": ('url = "postgresql://app:VALUE@db.internal:5432/shop"\n', draw(14)),
        "config/app.properties": ("spring.datasource.username=shop\nspring.datasource.password=VALUE\n", password()),
        "config/web.config": ('<add name="Shop" connectionString="Server=db;User Id=sa;Password=VALUE;"/>\n', draw(14)),
        "config/maven.xml": ("<server>\n  <id>releases</id>\n  <password>VALUE</password>\n</server>\n", password()),
        "infra/prod.tfvars": ('region = "eu-west-1"\ndb_password = "VALUE"\n', password()),
        "infra/aws.auto.tfvars": (f'access_key = "{key_id}"\nsecret_key = "VALUE"\n', draw(40, ALPHANUMERIC + "/+")),
        "infra/terraform.tfstate.1700000000.backup": ('{"engine": "mysql", "master_password": "VALUE"}\n', password()),
        "infra/kubeconfig.yaml": ("kind: Config\nusers:\n- name: admin\n  user:\n    token: VALUE\n", draw(48)),
        "infra/cluster.yaml": ("users:\n- name: ci\n  user:\n    client-key-data: VALUE\n", encoded(private_key)),
        "infra/db.yaml": ("apiVersion: v1\nkind: Secret\ndata:\n  password: VALUE\n", encoded(password())),
        "infra/pod.yaml": ("env:\n  - name: DB_PASSWORD\n    value: VALUE\n", password()),
        ".docker/config.json": ('{"auths": {"registry.internal": {"auth": "VALUE"}}}\n', encoded(f"ci:{draw(16)}")),
        "docker-compose.yml": ("services:\n  db:\n    environment:\n      - POSTGRES_PASSWORD=VALUE\n", draw(12)),
        "Dockerfile": ("FROM node\nENV NPM_TOKEN=VALUE\n", "npm_" + github_token()[4:]),
        "credentials.csv": (f"User name,Access key ID,Secret access key\nci,{key_id},VALUE\n", draw(40)),
        "export/logins.csv": ("name,url,username,password\nshop,https://shop.internal,ada,VALUE\n", password()),
        "secrets/db_password.txt": ("VALUE\n", password()),
        "secrets/signing": ("VALUE\n", draw(64, HEX)),
        "deploy.sh": ("#!/bin/sh\nexport GITHUB_TOKEN=VALUE\nmake release\n", github_token()),
        "backup.sh": ("#!/bin/sh\nmysqldump --user=shop --password=VALUE shop\n", draw(14)),
        "smoke.sh": ('curl -H "Authorization: Bearer VALUE" https://api.internal/health\n', draw(40)),
        "app/settings.py": ('DEBUG = False\nSECRET_KEY = "VALUE"\n', draw(50, ALPHANUMERIC + "!@#%^&*(-_=+)")),
        "app/client.py": ('client = Client("VALUE")\n', f"sk-proj-{draw(74)}T3Blbk" + f"FJ{draw(74)}"),
        "app/maps.js": ('loadMap({zoom: 4, key: "VALUE"});\n', "AIza" + "Sy" + draw(33)),
        "app/notify.go": ('bot := slack.New("VALUE")\n', slack_token),
        "app/wp-config.php": ("<?php\ndefine('DB_PASSWORD', 'VALUE');\n", password()),
        "app/queue.rb": ('Redis.new(url: "redis://:VALUE@cache.internal:6379")\n', draw(20)),
        "docs/runbook.md": ("# Café 🚲 runbook\n\nSign in with VALUE and restart the worker.\n", web_token()),
        "docs/hub.html": ("<h1>Models</h1><p>Get with <b>VALUE</b>.</p>", "hf_" + draw(34, string.ascii_letters)),
    }
    return [Planted(path, text.replace("VALUE", value), value) for path, (text, value) in files.items()]
