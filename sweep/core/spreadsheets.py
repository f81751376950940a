"""Text that stays text when a CSV file is opened in a spreadsheet."""

import re

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")


def escaped(value: object) -> object:
    """Return the value with a leading quote, if a spreadsheet would run it as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unescaped(text: str) -> str:
    """Return the text without the quote that `escaped` would have added."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
