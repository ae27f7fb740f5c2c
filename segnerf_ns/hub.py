"""Weights from Hugging Face."""

from pathlib import Path

from segnerf_ns.errors import InputError


def download(repository: str, advice: str) -> Path:
    """The repository's model.safetensors, which is fetched once and then cached."""
    from huggingface_hub import hf_hub_download  # slow to import, and seldom needed

    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:
        cause = type(error).__name__
        raise InputError(f"cannot download {repository} from huggingface.co ({cause}). {advice}") from error
