"""SAM 2.1's entry in the table of assist models. Importing it loads no runtime."""

from ..family import Family, MakePredictor, Release

# Neither file can hold code, as a pickled checkpoint can.
CONFIG, WEIGHTS = "config.json", "model.safetensors"


def _load_code() -> MakePredictor:
    from .sam import SamPredictor

    return SamPredictor


SAM = Family(
    title="SAM 2.1",
    publisher="Meta",
    files=(CONFIG, WEIGHTS),
    releases={
        f"facebook/sam2.1-hiera-{name}": Release(revision, size)
        for name, revision, size in (
            ("tiny", "de431c4043854a71d8101e17995dfe596bf101a5", 155_913_759),
            ("small", "ee5bba1d82bb8749febdf90f45e84b687142ba03", 184_310_978),
            ("base-plus", "b7320756a13354e7530a63935656d35b2f91a290", 323_482_001),
            ("large", "665f8e2ad61cf5f53d65644ff27c8ee525124610", 897_903_121),
        )
    },
    load_code=_load_code,
    tracker="sam",
)
