"""The one exception that users are meant to see."""


class TokentaxError(Exception):
    """Bad usage or unreadable input. The message names the file, the line and the cause where there is one."""


def os_cause(error: OSError) -> str:
    """Return why a file could not be read or written, as a clause such as "permission denied"."""
    return (error.strerror or str(error)).lower()
