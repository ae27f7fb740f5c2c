"""Part names and their colours, for viser's Markdown."""

from collections.abc import Sequence

from segnerf_ns.palette import part_colours, short_names


def as_text(text: str) -> str:
    """viser's Markdown runs any code in it, so every character that could start some is spelt as an entity."""
    return "".join(character if character.isalnum() else f"&#{ord(character)};" for character in text)


def legend(classes: Sequence[str]) -> str:
    entries = [
        f'<span style={{{{color: "rgb({red}, {green}, {blue})"}}}}>■</span>&nbsp;{as_text(name)}'
        for name, (red, green, blue) in zip(short_names(classes), part_colours(len(classes)), strict=True)
    ]
    return " &emsp; ".join(["&#8203;", *entries[1:], entries[0]])
