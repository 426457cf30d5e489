"""Video, NIfTI and DICOM files, which are not read: what to tell someone who opens one."""

from pathlib import Path

_IN_FIJI = "and choose File > Save As > Tiff, which keeps its slice spacing"
_ADVICE = {
    (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts"): (
        "video files are not read; make a folder named frames, fill it with "
        "`ffmpeg -i VIDEO frames/%06d.png`, and open that folder"
    ),
    (".nii", ".nii.gz"): f"NIfTI files are not read; open it in Fiji {_IN_FIJI}",
    (".dcm", ".dicom", ".ima"): (
        f"DICOM files are not read; drop the series' folder on Fiji {_IN_FIJI}"
    ),
}


def conversion_advice(path: Path) -> str | None:
    """Return how to convert a file with this name, or None if it is of no such kind."""
    name = path.name.lower()
    return next((text for suffixes, text in _ADVICE.items() if name.endswith(suffixes)), None)
