"""The two papers' nine datasets: what they are, and how each is obtained."""

import hashlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from metafs_cli.core.errors import InputError, UnavailableError, suggest

INSTALL_SURVSET = '`pip install SurvSet`, or `pip install ".[survset]"` in a clone of metafs'


def data_folder() -> Path:
    """Where downloads are looked for and kept."""
    return Path(os.environ.get("METAFS_DATA") or user_cache_path("metafs")).expanduser()


def bundled_folder() -> Path:
    """Inside the package when it is installed from a wheel, and beside it in a checkout."""
    in_wheel = Path(__file__).with_name("bundled")
    return in_wheel if in_wheel.is_dir() else Path(__file__).parents[2] / "datasets"


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        return data_folder() / self.url.rpartition("/")[2]

    def is_intact(self) -> bool:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() == self.sha256

    def fetch(self) -> None:
        import pooch

        pooch.get_logger().setLevel("ERROR")
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", self.path.name, self.path.parent)
        except ValueError:
            raise InputError(
                f"{self.url} is not the expected file: its checksum differs, so it was not kept."
            ) from None
        except OSError as error:
            raise InputError(
                f"Could not download {self.url} to {self.path.parent}: {error}\nCheck the "
                "connection, and that the folder is writable (METAFS_DATA names another). A copy "
                "of the file put there by hand works too."
            ) from None


@dataclass(frozen=True)
class Entry:
    name: str
    task: Literal["classification", "survival"]
    n_samples: int
    n_features: int
    outcome: str
    citation: str
    downloads: tuple[Download, ...] = ()
    survset_name: str | None = None
    patients: str | None = None
    """Entries with the same value share patients."""

    @property
    def shares_patients_with(self) -> tuple[str, ...]:
        return tuple(
            other.name
            for other in CATALOGUE.values()
            if self.patients and other.patients == self.patients and other.name != self.name
        )

    @property
    def is_available(self) -> bool:
        if self.survset_name:
            return find_spec("SurvSet") is not None
        return all(download.path.is_file() for download in self.downloads)

    def require(self) -> None:
        """Refuse, with the command that helps, unless the data are here and intact."""
        fetch = f"`metafs datasets fetch {self.name}`"
        if not self.is_available:
            raise UnavailableError(
                f"{self.name} comes with the package SurvSet. Run {INSTALL_SURVSET}."
                if self.survset_name
                else f"{self.name} has not been downloaded to {data_folder()}. Run {fetch}."
            )
        for download in self.downloads:
            if not download.is_intact():
                raise InputError(f"{download.path} is damaged: its checksum differs. Run {fetch}.")


def entry_named(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(f"'{name}' is not in the catalogue. {suggest(name, CATALOGUE)}")
    return CATALOGUE[name]


_GITHUB = "https://raw.githubusercontent.com"
_PENSIM = f"{_GITHUB}/cran/pensim/a113a3cfa6ba8b1d3a1d2c66224dc3bfaedcb2f2/data"
_BEER = (
    Download(
        f"{_PENSIM}/beer.exprs.rda",
        "03bc647a2945809013d42b08f193d97d086bec908f2572ff88cdcb8f286efcb0",
    ),
    Download(
        f"{_PENSIM}/beer.survival.rda",
        "5be21d8e41c8d2579fe3798fad5941cacadacf6c8cff3576a15f5455742d6cd0",
    ),
)
_MICHIGAN = Download(
    f"{_GITHUB}/ShahadAlkamli/FNRO-Algorithm/917865ffd49530c31de0c22d0ebe94b7b5b145c0"
    "/Datasets/LungM.arff",
    "8b1b69caf916bfc29f6ee7c81e6e482df1f8f264d760d71fa1252710a020e4e9",
)
_GORDON = Download(
    f"{_GITHUB}/ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data/gordon.RData",
    "09173f9c7b7d30bbbeca08b945755a03ad7601f4560bb185d47e3e441fc096f3",
)
_ONTARIO = Download(
    f"{_GITHUB}/Bagrata1/LungCancer/8ec8ae732dbf683f232becc5e9f9f86b6ee65675"
    "/lungcancer-ontario.arff",
    "60b36e6e671c987ac54608b54d58730b33f33a20c37971140b38283b81e52dcb",
)

# fmt: off
_ENTRIES = (
    Entry("lung_harvard1", "classification", 203, 12_600, "5 classes",
          "Bhattacharjee et al. 2001", patients="Harvard"),
    Entry("lung_adenocarcinoma", "classification", 86, 7_129, "2 classes",
          "Beer et al. 2002", _BEER, patients="Michigan"),
    Entry("lung_michigan", "classification", 96, 7_129, "2 classes",
          "Beer et al. 2002", (_MICHIGAN,), patients="Michigan"),
    Entry("lung_harvard2", "classification", 181, 12_533, "2 classes",
          "Gordon et al. 2002", (_GORDON,), patients="Harvard"),
    Entry("lung_ontario", "classification", 39, 2_880, "2 classes",
          "Wigle et al. 2002", (_ONTARIO,)),
    Entry("lung_survival", "survival", 86, 7_129, "24 events",
          "Beer et al. 2002", _BEER, patients="Michigan"),
    Entry("dlbcl", "survival", 240, 7_399, "138 events",
          "Rosenwald et al. 2002", survset_name="DLBCL"),
    Entry("dutch_breast", "survival", 295, 4_919, "79 events",
          "van Houwelingen et al. 2006", survset_name="DBCD"),
    Entry("aml", "survival", 116, 6_283, "67 events",
          "Bullinger et al. 2004", survset_name="AML_Bull"),
)
# fmt: on
CATALOGUE = {entry.name: entry for entry in _ENTRIES}
