"""Errors whose message is written for the user."""


class StreamarmError(Exception):
    """A failure that the command line reports in one line, with no traceback."""


class InputError(StreamarmError, ValueError):
    """A setting, file or event that cannot be used."""


class Unavailable(StreamarmError):
    """A server may answer if it is asked again."""
