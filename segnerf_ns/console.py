"""What commands print."""

from rich.console import Console

# Names of files and classes are the user's text, and never markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"
