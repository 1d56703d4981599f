"""What a folder read leaves out: files that no one asks questions about, and files that are nothing but secrets."""

import fnmatch
import re


def _names(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(glob) for glob in globs.split()), re.IGNORECASE)


_LEFT_OUT_FILES = {
    "credentials": _names(
        """.env .env.* .env-* .env_* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .dockercfg
        .git-credentials .s3cfg .boto .vault-token kubeconfig credentials credentials.json credentials.toml
        credentials.y*ml secrets.json secrets.toml secrets.y*ml client_secret*.json id_rsa id_dsa id_ecdsa id_ed25519
        *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfstate *.tfstate.backup"""
    ),
    "lock file": _names(
        """*.lock *.lockb *.lockfile *.lock.json *.lock.hcl package-lock.json npm-shrinkwrap.json pnpm-lock.yaml
        conda-lock.yml pylock.toml pylock.*.toml go.sum go.work.sum package.resolved"""
    ),
    "minified": _names("*.min.js *.min.mjs *.min.css *.js.map *.mjs.map *.css.map"),
}
_SETTINGS_TEMPLATES = _names("*.example *.sample *.template *.dist")

# Judging these by name saves reading them, and they are the largest files in most folders.
_BINARY_SUFFIX = re.compile(
    r"\.(png|jpe?g|gif|bmp|ico|icns|webp|avif|heic|tiff?|psd|mp[34]|m4a|wav|flac|ogg|mov|avi|mkv|webm|zip|tar|t?gz|bz2"
    r"|xz|zst|7z|rar|jar|whl|deb|rpm|dmg|iso|exe|dll|so|dylib|[ao]|class|py[cod]|wasm|[ot]tf|woff2?|eot|sqlite3?"
    r"|np[yz]|pkl|pt|ckpt|safetensors|gguf|onnx|h5|parquet|arrow|ds_store)$",
    re.IGNORECASE,
)

_LEFT_OUT_FOLDERS = {
    "node_modules": "dependencies",
    ".venv": "dependencies",
    ".tox": "dependencies",
    ".ssh": "credentials",
    ".aws": "credentials",
    ".gnupg": "credentials",
    ".kube": "credentials",
}

# These belong to tools, not to the user, so they are not even reported.
BOOKKEEPING = frozenset({".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"})

_MINIFIABLE_SUFFIXES = frozenset({".js", ".mjs", ".cjs", ".css", ".svg"})
_MINIFIED_LINE_LENGTH = 300


def reason_by_file_name(name: str) -> str | None:
    if _BINARY_SUFFIX.search(name):
        return "binary"
    if _SETTINGS_TEMPLATES.match(name):
        return None
    return next((reason for reason, names in _LEFT_OUT_FILES.items() if names.match(name)), None)


def reason_by_folder_name(name: str) -> str | None:
    return _LEFT_OUT_FOLDERS.get(name)


def is_minifiable(suffix: str) -> bool:
    """Only scripts and styles count as minified: prose and data have long lines for good reasons."""
    return suffix in _MINIFIABLE_SUFFIXES


def reason_by_content(text: str, minifiable: bool) -> str | None:
    if "\0" in text:
        return "binary"
    if minifiable and len(text) > _MINIFIED_LINE_LENGTH * (text.count("\n") + 1):
        return "minified"
    return None
