"""What each kind of job gives back."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from .fields import Identification, Level, Model, Synthesis, Value


class File(Model):
    id: str = Field(description="The SHA-256 of the content.")
    bytes: int
    url: str | None = Field(None, description="A signed path on the gateway. It needs no key, and it expires.")
    media_type: str = "application/octet-stream"


class Result(Model):
    model_config = ConfigDict(from_attributes=True)

    files: dict[str, File] = {}

    def summary(self) -> str:
        """The result in a few words, for tables and manifests."""
        raise NotImplementedError


class Pages(Result):
    """The input has several pages, and each now has a job of its own."""

    batch: str
    jobs: list[str]

    def summary(self) -> str:
        return f"{len(self.jobs)} pages"


class Note(Model):
    code: str
    message: str


class Checks(Model):
    blur: float
    clipping: float
    texture: float


class Identified(Result):
    method: Identification
    version: int
    warnings: list[Note] = Field([], description="Doubts about the capture.")


class Features(Identified):
    scales: list[int]
    relative_areas: list[float]
    fingerprint: list[float] | None = None
    checks: Checks | None = None

    def summary(self) -> str:
        return " ".join(f"{area:.3f}" for area in self.relative_areas)


class Capture(Model):
    """One reference picture of a paper."""

    id: str
    library: str
    paper: str
    name: str | None = None
    image: File
    thumbnail: File
    page: int | None = None
    region: list[int] | None = None
    sheet: str | None = None
    package: str | None = None
    rig: str | None = None
    side: str | None = None
    light: str | None = None
    um_per_pixel: float | None = None
    metadata: dict[str, Value] = {}
    relative_areas: list[float]
    warnings: list[Note] = []
    enrolled_at: datetime


class Enrolled(Identified, Capture):
    created: bool = Field(description="False if the library already held this capture.")

    def summary(self) -> str:
        return f"{self.paper} in {self.library}" + ("" if self.created else " (already enrolled)")


class LibraryState(Model):
    name: str
    papers: int
    captures: int
    digest: str = Field(description="Changes whenever a capture is added, corrected or deleted.")
    um_per_pixel: float | None


class Candidate(Model):
    paper: str
    distance: float
    metadata: dict[str, Value]
    capture: Capture = Field(description="The paper's nearest capture.")


class Grounds(Model):
    """Why the verdict was given. The distances are null while the library is too small to calibrate."""

    model_config = ConfigDict(extra="allow")

    reason: str
    same_paper_distance: float | None = None
    other_paper_distance: float | None = None
    match_below: float | None = None
    no_match_above: float | None = None


class Matched(Identified):
    verdict: Literal["match", "uncertain", "no_match"]
    grounds: Grounds
    matches: list[Candidate]
    library: LibraryState
    scales: list[int]
    relative_areas: list[float]
    checks: Checks
    um_per_pixel: float | None

    def summary(self) -> str:
        if self.verdict == "match" or not self.matches:
            return ": ".join([self.verdict, *(first.paper for first in self.matches[:1])])
        return f"{self.verdict} (nearest: {self.matches[0].paper})"


class Compared(Model):
    name: str
    image: str
    page: int | None
    capture: str | None
    label: str | None
    group: int = Field(description="Items with one number look like one paper.")


class Comparison(Identified):
    """`files`: `distances` (CSV), `affinity` (labelled), `matrix` (bare, a square cell for each pair), `curves`."""

    level: Level
    p_at_1: float | None = Field(description="In percent. Null if no two items share a label.")
    mrr: float | None
    map: float | None
    items: list[Compared] = Field(description="In the order of the matrix.")
    available: int = Field(description="More than there are items when a subset was taken.")
    library: LibraryState | None

    def summary(self) -> str:
        counted = f"{len(self.items)} captures in {len({item.group for item in self.items})} groups"
        scores = f", P@1 {self.p_at_1:.1f}, MRR {self.mrr:.1f}, MAP {self.map:.1f}" if self.p_at_1 is not None else ""
        return counted + scores


class Picture(Result):
    """`files.image` is the picture."""

    width: int
    height: int

    def summary(self) -> str:
        return f"{self.width} by {self.height}"


class Previewed(Picture):
    source_width: int
    source_height: int
    dpi: tuple[float, float] | None
    pages: int = Field(description="How many pages the file has.")


class DescriptorField(Model):
    model_config = ConfigDict(from_attributes=True)

    name: str
    first_bit: int
    bits: int
    value: int
    meaning: str


class Described(Result):
    """`files.descriptor` holds the 40 bytes. A split adds `files.green`."""

    method: Synthesis
    version: int
    descriptor: str = Field(description="80 hex digits.")
    width: int
    height: int
    fields: list[DescriptorField]

    def summary(self) -> str:
        return self.descriptor


class Synthesized(Picture):
    method: Synthesis
    version: int


class Colorized(Synthesized):
    model: str | None = Field(description="Null for the shipped model.")
    network: str
    fallback: bool = Field(description="True if the model saw no paper of this hue, and used its network for all.")

    def summary(self) -> str:
        return super().summary() + (", by the network for all hues" if self.fallback else "")


class Trained(Result):
    method: Synthesis
    version: int
    model: str = Field(description="The id to give to colorize.")
    error: float = Field(description="Root mean square on unseen pixels, in 8-bit levels.")
    networks: list[str]
    history: list[float] = Field(description="The error as training went on.")

    def summary(self) -> str:
        return f"model {self.model}, error {self.error:.2f} levels"


class Measure(Model):
    name: str
    channel: str
    original: float
    result: float
    f: float | None
    p: float | None
    significant: bool | None


class Errors(Model):
    psnr: dict[str, float | None]
    wang_bovik: dict[str, float | None]
    colour_error: float | None
    palette_error: float | None
    spectrum_error: float | None


class Pair(Errors):
    index: int
    name: str | None


class Assessment(Result, Errors):
    """Null stands for what is undefined or infinite. `files`: `histograms` and `sheet`."""

    originals: int
    results: int
    measures: list[Measure]
    significant_measures: int | None
    paired_error: float | None
    pairs: list[Pair]
    original_histograms: dict[str, list[float]]
    result_histograms: dict[str, list[float]]

    def summary(self) -> str:
        errors = {"colour": self.colour_error, "palette": self.palette_error, "spectrum": self.spectrum_error}
        parts = [f"{name} error {value:.2f}" for name, value in errors.items() if value is not None]
        if self.significant_measures is not None:
            parts.insert(0, f"{self.significant_measures} of {len(self.measures)} measures differ")
        return ", ".join(parts)


class Packed(Result):
    """`files.page` is the packed page."""

    version: int
    width: int
    height: int
    bytes: int
    ratio: float = Field(description="The source file's size over the packed page's.")
    ink_db: float
    marks: float
    grain_db: float

    def summary(self) -> str:
        return (
            f"{self.bytes:,} bytes, {self.ratio:.1f} to 1, "
            f"ink {self.ink_db:.1f} dB, marks {self.marks:.1f}, grain {self.grain_db:.1f} dB"
        )
