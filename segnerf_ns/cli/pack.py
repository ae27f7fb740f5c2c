"""`segnerf pack`."""

from pathlib import Path

import tyro

from segnerf_ns.errors import InputError


def main(run: tyro.conf.Positional[Path], out: Path, half: bool = True) -> None:
    """Put a run's latest weights, classes and settings into one file.

    Args:
        run: The run's config.yml.
        out: The file to write, such as chair.safetensors.
        half: Store the weights in 16 bits.
    """
    if out.suffix.lower() != ".safetensors":
        raise InputError(f"{out}: the name must end in .safetensors")
    if out.resolve() == ((run if run.is_dir() else run.parent) / "model.safetensors").resolve():
        raise InputError(f"{out}: is the run's own model, and would be overwritten; choose another --out")
    from segnerf_ns.inference.packed import read_packed, write_packed  # which --help should not wait for

    write_packed(out, read_packed(run), half=half)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")
