"""What each kind of job takes."""

import hashlib
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .fields import (
    Descriptor,
    FileName,
    Format,
    Identification,
    Input,
    Label,
    Level,
    LibraryName,
    Listed,
    Metadata,
    Nested,
    PaperName,
    Region,
    Request,
    Sha256,
    Simulated,
    Synthesis,
)

MAX_COMPARED = 2000
"""The most captures in one distance matrix: 4 million cells, about 35 MB of CSV."""

MAX_FILES = 10_000

Files = Annotated[list[Sha256], Listed]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same result.")]
Side = Annotated[int, Field(ge=1, le=65_535)]
Year = Annotated[int, Field(ge=0, le=9999)]
OutputFormat = Annotated[Format, Field(description="Format of the picture.")]
DescriptorInput = Annotated[Descriptor, Input(), Field(description="80 hex digits, or a descriptor's file.")]


class Parameters(Request):
    def files(self) -> dict[str, list[str]]:
        """The ids of the stored files that the job reads, by parameter."""
        values = {field: getattr(self, field) or [] for field in self.inputs()}
        listed = {field: [value] if isinstance(value, str) else value for field, value in values.items()}
        # A descriptor that is spelt out is longer than a file's id.
        return {field: [value for value in values if len(value) == 64] for field, values in listed.items()}

    def sources(self) -> set[str]:
        """The ids of the files that the outputs come from, also where a descriptor is spelt out."""
        spelt = getattr(self, "descriptor", "")
        own = [hashlib.sha256(bytes.fromhex(spelt)).hexdigest()] if len(spelt) > 64 else []
        return set(own).union(*self.files().values())

    @classmethod
    def inputs(cls) -> list[str]:
        """The parameters that name files. The first is the main input."""
        return [name for name, field in cls.model_fields.items() if Input() in field.metadata]


class OneImage(Parameters):
    image: Annotated[Sha256, Input()] = Field(description="The image's file.")
    page: int | None = Field(None, ge=1, le=10**6, description="Page of a multi-page file, from 1. Default: each.")


class ManyImages(Parameters):
    names: Annotated[dict[Sha256, FileName], Nested] = Field({}, description="What to call each file in results.")


class Surface(OneImage):
    region: Region | None = Field(None, description="x,y,width,height of the part to use, such as a margin.")


class Placed(Surface):
    library: LibraryName = Field(description="The reference library.")
    rig: Label | None = Field(None, description="The microscope and lamp that took the capture.")
    um_per_pixel: float | None = Field(
        None, ge=0.01, le=10_000, description="Micrometres a pixel. Default: from the file's resolution."
    )


class Features(Surface):
    method: Identification = Field("fingerprint", description="area-scale gives the relative areas alone.")
    scales: Annotated[list[Annotated[int, Field(ge=1, le=1023)]], Field(min_length=1, max_length=64), Listed] | None = (
        Field(None, description="Scales of the relative areas, in pixels. Default: 1,2,3,5,8,13,21,34.")
    )


class Enroll(Placed):
    paper: PaperName = Field(description="The paper that the capture shows.")
    sheet: Label | None = Field(None, description="The sheet, within the paper.")
    package: Label | None = Field(None, description="The package, within the paper.")
    side: Label | None = Field(None, description="The side of the sheet, such as recto.")
    light: Label | None = Field(None, description="Where the light came from, such as top or 90.")
    metadata: Metadata = Field({}, description="Catalogue data: maker, brand, date and any other field.")


class Match(Placed):
    method: Identification = Field("fingerprint", description="How captures are compared.")
    top: int = Field(5, ge=1, le=100, description="How many papers to list.")
    maker: Label | None = Field(None, description="Only papers of this maker.")
    year_from: Year | None = Field(None, description="Only papers dated this year or later.")
    year_to: Year | None = Field(None, description="Only papers dated this year or earlier.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.year_from is not None and self.year_to is not None and self.year_from > self.year_to:
            raise ValueError("year_from is later than year_to")
        return self


class Compare(ManyImages):
    images: Annotated[Files | None, Input()] = Field(
        None, min_length=1, max_length=MAX_FILES, description="Prints to compare, in place of a library."
    )
    labels: Annotated[list[Label | None], Nested] | None = Field(None, description="Each image's paper, if known.")
    library: LibraryName | None = Field(None, description="The reference library.")
    papers: Annotated[list[PaperName], Listed] | None = Field(None, description="Only these papers of the library.")
    method: Identification = Field("fingerprint", description="How captures are compared.")
    level: Level = Field("paper", description="What counts as the same in the scores.")
    limit: int = Field(MAX_COMPARED, ge=2, le=MAX_COMPARED, description="Past this many captures, use a subset.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.images is None) == (self.library is None):
            raise ValueError("give either library or images")
        if self.labels is not None and len(self.labels) != len(self.images or []):
            raise ValueError("labels needs one entry for each of images")
        if self.images and (self.papers or self.level != "paper"):
            raise ValueError("papers and level apply to a library, not to images")
        return self


class Preview(Surface):
    longest: int = Field(1024, ge=16, le=4096, description="The most pixels on the longer side.")
    format: OutputFormat = "jpeg"


class Simulate(Parameters):
    subject: Simulated = Field(description="A paper under raking light, or an aged page.")
    width: int | None = Field(None, ge=64, le=4096, description="Default: 2080, or 1165 for a page.")
    height: int | None = Field(None, ge=64, le=4096, description="Default: 1536, or 1654 for a page.")
    seed: Seed = 0


class Describe(OneImage):
    method: Synthesis = Field("grain", description="The descriptor's format.")


class Colorize(OneImage):
    descriptor: DescriptorInput
    model: Sha256 | None = Field(None, description="A trained model's id. Default: the shipped model.")
    format: OutputFormat = "png"


class Train(ManyImages):
    images: Annotated[Files, Input()] = Field(min_length=1, max_length=MAX_FILES, description="Colour scans.")
    method: Synthesis = Field("grain", description="The descriptors that the model is for.")
    seed: Seed = 0


class Synthesize(Parameters):
    descriptor: DescriptorInput
    width: Side | None = Field(None, description="In pixels. Default: as described.")
    height: Side | None = Field(None, description="In pixels. Default: as described.")
    seed: Seed = 0
    tile: bool = Field(False, description="Make the picture repeat without a seam.")
    format: OutputFormat = "png"


class Assess(ManyImages):
    originals: Annotated[Files, Input()] = Field(min_length=1, max_length=MAX_FILES, description="The real paper.")
    results: Annotated[Files, Input()] = Field(
        min_length=1, max_length=MAX_FILES, description="The images made from it, in the same order."
    )


class Pack(OneImage):
    quality: Literal["standard", "high"] = Field("standard", description="high keeps more, in more bytes.")


class Unpack(Parameters):
    page: Annotated[Sha256, Input()] = Field(description="The packed page's file.")
    format: OutputFormat = "png"
