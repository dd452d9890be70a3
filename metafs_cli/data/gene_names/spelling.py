"""Different spellings of one gene's name."""

import re
from functools import lru_cache

from metafs_cli.data.tables.cells import fold

_VERSION = re.compile(r"^(ens[a-z]*\d{6,})\.\d+")
# EPIC v2 adds the strand, the design and a replicate's number to a probe's name: cg00000029_TC21.
_METHYLATION_PROBE = re.compile(r"((?:cg|rs)\d+|ch\.[\w.]+)_[tb][co][12]\d+", re.IGNORECASE)
_NOT_IN_R = re.compile(r"\W")


def gene_key(name: str) -> str:
    """Return a key that ignores case, Ensembl versions, EPIC v2's suffixes, and R's dots and X."""
    key = name.lower()
    is_plain = key.isalnum() or (key.replace("_", "").isalnum() and key[:2] not in ("cg", "rs"))
    if is_plain and name.isascii() and key[0] != "x":
        return key  # Most names are this plain, and the patterns are slow.
    key = without_probe_suffix(fold(name))
    if version := _VERSION.match(key):
        key = version[1] + key[version.end() :]
    if key[:1] == "x" and key[1:2].isdecimal():
        key = key[1:]
    return key if key.isalnum() else _NOT_IN_R.sub(".", key)


@lru_cache(maxsize=8)  # Each kind of name is compared with several others.
def gene_keys(names: tuple[str, ...]) -> list[str]:
    return [gene_key(name) for name in names]


def without_probe_suffix(name: str) -> str:
    """Return the name that the 450K array has for an EPIC v2 probe, or else the name itself."""
    found = "_" in name and _METHYLATION_PROBE.fullmatch(name)
    return found[1] if found else name
