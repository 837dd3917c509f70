"""Plain text as HTML."""

from html import escape


def typeset(text: str) -> str:
    """The text with HTML's own characters escaped, and the subscript of n_eff set low."""
    return escape(text).replace("n_eff", "n<sub>eff</sub>")
