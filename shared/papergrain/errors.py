"""What can be wrong with an input. A message says what is wrong and what mends it; `code` is for programs."""


class Error(Exception):
    """Base of every error that the library raises for bad input."""

    code = "bad-input"


class BadParameterError(Error, ValueError):
    """An argument is out of range, or of the wrong shape or kind."""

    code = "bad-parameter"


class UnreadableFileError(Error, OSError):
    """The path is missing, is a folder, or may not be read."""

    code = "unreadable-file"


class NotAnImageError(Error):
    """The file is in no format that papergrain reads."""

    code = "not-an-image"


class DamagedFileError(Error):
    """The file is cut off or altered."""

    code = "damaged-file"


class UnsupportedFileError(Error):
    """The file is sound, but uses a feature or a format version that papergrain does not read."""

    code = "unsupported-file"


class PageError(Error):
    """The file has several pages and none was chosen, or it lacks the chosen one."""

    code = "bad-page"


class TooLargeError(Error):
    """The input is past a stated limit."""

    code = "too-large"


class TooSmallError(Error):
    """The image has too few pixels for the method."""

    code = "too-small"


class BadDescriptorError(Error):
    """The bytes are no paper descriptor."""

    code = "bad-descriptor"


class BadModelError(Error):
    """The bytes are no colorization model, or the model does not suit the descriptor."""

    code = "bad-model"


class ScaleError(Error):
    """Two captures differ in magnification by more than resampling can bridge."""

    code = "scale-mismatch"


class SyntheticImageError(Error):
    """Generated paper was offered where only a real capture will do."""

    code = "synthetic-image"
