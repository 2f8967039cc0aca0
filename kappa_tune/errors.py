"""The errors that users see as a message, without a traceback.

A message names a parameter in backticks, as in `group_by` or `decimal=','`. The command line
renders those as its flags.
"""


class KappaTuneError(Exception):
    """An operation failed although its input was valid. The command line exits with 1."""


class InputError(KappaTuneError, ValueError):
    """A file, an option or a study is invalid. The command line exits with 2.

    Args:
        message: The location, the value, the rule that it breaks, and a hint.
        parameter: The parameter whose value is invalid, if one is. It prefixes the message.
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message, parameter)
        self.message = message
        self.parameter = parameter

    def __str__(self) -> str:
        return f"`{self.parameter}`: {self.message}" if self.parameter else self.message


def describe_error(error: BaseException) -> str:
    """Return a one-line description of an error of any type."""
    if isinstance(error, KappaTuneError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}".removesuffix(": ")
