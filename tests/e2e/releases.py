"""The released versions, as `deploy/setup.sh compatibility` builds them."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from processes import ROOT


@dataclass
class Release:
    version: str

    @property
    def source(self) -> Path:
        folder = ROOT / "build-releases" / self.version
        if not (folder / ".built").exists():
            pytest.skip("the releases are not built; run `deploy/setup.sh compatibility`")
        return folder

    @property
    def programs(self) -> Path:
        return self.source / "build/bin"


def read_releases() -> list[Release]:
    lines = Path(__file__).with_name("releases.txt").read_text().splitlines()
    return [Release(line.split()[0]) for line in lines if line[:1].isdigit()]
